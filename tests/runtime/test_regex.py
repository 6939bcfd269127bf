import random
import re

import pytest

from flowc_runtime import regex
from flowc_runtime.compare import matches
from flowc_runtime.errors import CallError
from tests.support.projects import build

EMAIL = "^([a-zA-Z0-9]+[._-]?)+@[a-z0-9]+[.][a-z]+$"
ATOMS = ["a", "b", "A", "é", "", ".", "[ab]", "[^a]", r"\w", r"\s"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\Z", "(?<=a)", "(?<!ab)"]


def random_pattern(chance, depth):
    def inner():
        return random_pattern(chance, depth - 1)

    match chance.randrange(8) if depth else 0:
        case 0 | 1:
            return chance.choice(ATOMS + ANCHORS)
        case 2 | 3:
            return inner() + inner()
        case 4:
            return f"(?:{inner()}|{inner()})"
        case 5:
            return f"(?{chance.choice('=!')}{inner()})"
    return f"({inner()}){chance.choice(['*', '+', '?', '{2}', '{1,3}', '*?', '{2,}'])}"


def test_following_every_way_at_once_agrees_with_re():
    chance, found = random.Random(1), 0
    for _ in range(1500):
        flags = chance.choice(["", "", "(?i)", "(?ms)", "(?a)"])
        pattern = flags + random_pattern(chance, 3) + random_pattern(chance, 2)
        for length in range(0, 7, 2):
            text = "".join(chance.choices("aab \nAé", k=length))
            expected = re.search(pattern, text) is not None
            assert regex._Simulation(pattern, text).finds() == expected, (pattern, text)
            found += expected
    assert 1500 < found < 4500


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (EMAIL, "a" * 35, False),
        (EMAIL, "a" * 420, False),
        (EMAIL, "a" * 400 + "@shop.example", True),
        (r"^(\w+\s?)*$", "many words " * 35 + "!", False),
        (r"^(?!(a|a)+$)", "a" * 400 + "b", True),
        (".*.*.*.*.*x", "a" * 420, False),
        ("(a?){40}a{40}", "a" * 40, True),
        ("error.*timeout", "error " * 20_000, False),
        (r"^(\w+)\s+\1$", f"{'ab' * 50} {'ab' * 50}", True),
        (r"^(?i:\w+)\s+\w+\s+\w+$", "ab" * 50, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_re_might_never_finish_gets_its_answer(monkeypatch, pattern, text, expected):
    monkeypatch.setattr(regex, "SECONDS", 30)
    assert matches(text, pattern) is expected


@pytest.mark.parametrize("pattern", [r"^(a+)+\1b", "^((aa)*a)*b"])
def test_a_search_is_stopped_at_its_limit(monkeypatch, pattern):
    monkeypatch.setattr(regex, "SECONDS", 0.01)
    with pytest.raises(CallError, match="took over 0.01 s on 100000 characters"):
        matches("a" * 100_000, pattern)


@pytest.mark.anyio
async def test_a_stopped_search_takes_neither_branch(tmp_path, caplog):
    project = r"""
    slots: {code: {type: text}}
    responses: {utter_ask_code: [{text: Code?}], utter_in: [{text: In.}], utter_out: [{text: Out.}]}
    flows:
      enter:
        description: enter a code
        steps:
          - collect: code
            next:
              - if: slots.code matches "^(a+)+\1b"
                then: [{action: utter_in, next: END}]
              - else: [{action: utter_out, next: END}]
    """
    async with build(tmp_path, project).open() as bot:
        await bot.send("ada", "/StartFlow(enter)")
        reply = await bot.send("ada", f"/SetSlots(code={'a' * 60})")
    assert reply.messages[0].response == "utter_internal_error_rasa"
    assert "the regular expression" in caplog.text


def test_an_agents_arguments_meet_a_schemas_pattern_in_bounded_time():
    from flowc_runtime.agents.react.tools import Tool

    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"to": {"pattern": EMAIL}, "copy": {"$ref": "#"}},
    }
    tool = Tool({"name": "mail", "parameters": schema})
    assert tool.complaints({"to": "ada@shop.example"}) == []
    complaints = tool.complaints({"to": "a" * 60, "copy": {"to": "b" * 60}})
    assert [" does not match " in it for it in complaints] == [True, True]
