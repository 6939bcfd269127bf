import json
import random
from itertools import product

import pytest
from pypred import Predicate

from flowc.facts.logic import only_outcome
from flowc_grammar import parse_condition
from tests.support.tea_room import analysed, codes, flow, marked

ASK = "- collect: cups\n- collect: milk\n- collect: name\n- collect: blend\n  next:\n"


def branching(tmp_path, *written):
    branches = "".join(f"    - if: {each}\n      then: END\n" for each in written)
    return analysed(tmp_path, flow("tea", f"{ASK}{branches}    - else: END"))


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("slots.cups = 4 or 6", "constant-condition"),
        ("slots.cups > 5 and slots.cups < 2", "constant-condition"),
        ("slots.milk and not slots.milk", "constant-condition"),
        ("slots.name is undefined", "constant-condition"),
        ("slots.cups < null", "constant-condition"),
        ('"slots.milk"', "constant-condition"),
        ("slots.name = slots.cups", "mismatched-types"),
        ('slots.cups matches "1"', "mismatched-types"),
        ("slots.blend = 1", "mismatched-types"),
        ('{"assam" "mate"} contains slots.blend', "impossible-value"),
        ("slot.cups > 1", "bare-word"),
        ("context.reason", "unknown-context-field"),
        ("'{{context.flowid}}' = 'tea'", "unknown-context-field"),
        ("slots.{{context.nope}}", "unknown-context-field"),
        ("slots.milk or slots.cups and slots.name or slots.blend", "mixed-and-or"),
        ("slots", "bare-word"),
        ("slots.name.first is undefined", "mismatched-types"),
        ('slots.blend = {"assam" "sencha"}', "mismatched-types"),
        ("slots.cups is empty", "mismatched-types"),
        ("slots.name contains 3", "mismatched-types"),
        ("slots.name contains slots.cups", "mismatched-types"),
        ('slots.name matches "/^a+$/"', "invalid-regex"),
        ('slots.name matches "/api/"', None),
        ("slots.name contains slots.blend", None),
        ("slots.cups > 2 and slots.cups < 3", None),
        ("slots.milk = 1", None),
        ('slots.blend < "b"', None),
        ("slots.name is not empty", None),
        ("slots.milk is not true and slots.milk is not false", None),
        ('context.flow_id = "tea"', None),
    ],
)
def test_one_condition(tmp_path, condition, code):
    assert codes(branching(tmp_path, json.dumps(condition))) == ([code] if code else [])


@pytest.mark.parametrize(
    ("conditions", "shadowed"),
    [
        (["slots.name", 'slots.name = "Ada"'], True),
        (["slots.milk", "slots.milk and slots.cups > 1"], True),
        (["slots.cups < 3", "slots.cups >= 3", "slots.cups = 7"], True),
        ([*(f"slots.cups = {n}" for n in range(40)), "slots.cups == 0"], True),
        (['slots.name matches "a"', "slots.name  matches 'a'"], True),
        (['"true"', "slots.milk"], True),
        (["slots.milk and slots.cups > 1", "slots.milk"], False),
        (["slots.cups < 3", "slots.cups > 3", "slots.cups = 3"], False),
        (["slots.milk", "not slots.milk"], False),
    ],
)
def test_shadowing(tmp_path, conditions, shadowed):
    assert codes(branching(tmp_path, *conditions)) == ["shadowed-branch"] * shadowed


@pytest.mark.parametrize(
    ("slot", "condition", "warned"),
    [
        ("{type: text}", "not slots.sure", True),
        ("{type: categorical, values: ['yes', 'no']}", "slots.sure", True),
        ("{type: categorical, values: [now, later]}", "slots.sure", False),
        ("{type: text}", "slots.sure and slots.sure != 'false'", False),
        ("{type: bool}", "not slots.sure", False),
    ],
)
def test_a_refusal_that_counts_as_true(tmp_path, slot, condition, warned):
    buttons = "[{title: Stop, payload: /SetSlots(sure=false)}]" if "text" in slot else "[]"
    domain = f"""
        slots:
          sure: {slot}
        responses:
          utter_ask_sure: [{{text: Sure, buttons: {buttons}}}]
        """
    steps = f"- {{collect: sure, next: [{{if: {condition}, then: END}}, {{else: END}}]}}"
    found = analysed(tmp_path, flow("tea", steps), domain=domain)
    assert codes(found) == ["mismatched-types"] * warned


@pytest.mark.parametrize(
    ("written", "old", "new"),
    [
        ("slots.blend = assam", "assam", '"assam"'),
        ('"slots.blend = assam"', "assam", "'assam'"),
        ("slots.cups = '2'", "'2'", "2"),
        ("slots.name is not None", "None", "null"),
        ("milk", "milk", "slots.milk"),
    ],
)
def test_a_fix_suits_the_quoting_and_mends_the_condition(tmp_path, written, old, new):
    analysis = branching(tmp_path, written)
    [fix] = [each.fix for each in analysis.diagnostics]
    assert (marked(analysis, fix.span), fix.replacement, fix.safe) == (old, new, False)
    assert codes(branching(tmp_path, written.replace(old, new))) == []


def test_no_fix_would_break_the_yaml(tmp_path):
    [found] = branching(tmp_path, "assam = slots.blend").diagnostics
    assert found.fix is None


def test_the_safe_brackets_keep_the_meaning(tmp_path):
    written = "slots.milk and slots.cups or not slots.name and slots.blend"
    [found] = branching(tmp_path, written).diagnostics
    assert found.fix.safe
    assert codes(branching(tmp_path, found.fix.replacement)) == []
    before, after = Predicate(written), Predicate(found.fix.replacement)
    for values in product([0, 1], repeat=4):
        slots = dict(zip(["milk", "cups", "name", "blend"], values, strict=True))
        assert before.evaluate({"slots": slots}) == after.evaluate({"slots": slots})


def test_a_constant_outcome_is_never_claimed_wrongly():
    rng = random.Random(3)
    literals = ["0", "1", "2", '"a"', '"b"', '""', "true", "false", "null"]
    values = [None, True, False, -1, 0, 0.5, 1, 1.5, 2, 3, "", "A", "a", "ab", "b", "c", []]

    def condition(depth):
        if depth:
            joined = f" {rng.choice(['and', 'or'])} ".join(condition(depth - 1) for _ in "ab")
            return f"{rng.choice(['', 'not '])}({joined})"
        operator = rng.choice(["=", "!=", "<", "<=", ">", ">=", None])
        return f"slots.x {operator} {rng.choice(literals)}" if operator else "slots.x"

    claims = 0
    for text in (condition(rng.randint(1, 2)) for _ in range(600)):
        if (outcome := only_outcome(parse_condition(text))) is None:
            continue
        claims += 1
        predicate = Predicate(text)
        for value in values:
            try:
                actual = predicate.evaluate({"slots": {"x": value}})
            except TypeError:  # pypred gives no answer
                continue
            assert bool(actual) == outcome, (text, value)
    assert claims > 50
