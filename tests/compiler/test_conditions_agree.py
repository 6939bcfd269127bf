"""Random conditions, through the grammar and the generated Python, against pypred."""

import json
import random
import re
from types import SimpleNamespace

import pytest
from pypred import InvalidPredicate, Predicate

from flowc.build import import_package
from flowc_grammar import ParseError, parse_condition
from flowc_runtime.spec.program import Program
from tests.support.linters import assert_clean
from tests.support.projects import compile_unchecked, write_project

SLOTS = {
    "text": {"type": "text"},
    "word": {"type": "text"},
    "number": {"type": "float"},
    "count": {"type": "float"},
    "flag": {"type": "bool"},
    "size": {"type": "categorical", "values": ["a", "b", ""]},
    "rank": {"type": "categorical", "values": [0, 1, "a"]},
    "items": {"type": "list"},
    "thing": {"type": "any"},
}
# Whatever its type, a slot may hold any of these: an action can put it there.
VALUES = [None, None, True, False, 0, 1, 5, 2.5, "", "a", "b", "ab", "5"]
VALUES += [[], ["a", 1], {}, {"k": 1}, {"k": None, "a": {"k": "a"}}]
LITERALS = ['"a"', "'b'", '""', '"5"', "0", "1", "5", "2.5", "-1", "true", "FALSE", "null"]
NAMES = ["slots.thing.k", "slots.thing.a.k", "slots.text.a", "context.x", "context.x.k"]
NAMES += ["context.absent", "None", "a", "slots.{{context.name}}", "'{{context.name}}'"]
OPERATORS = ["=", "==", "is", "!=", "is not"] * 2 + ["<", "<=", ">", ">="]
PATTERNS = ['"a"', '"^b"', r'"\d"', "'(?i)A$'", "b", '"^{{context.name}}"']


class Conditions(random.Random):
    def focus(self):
        """Tests of the same few slots are what makes mypy narrow their types."""
        self.slots = [f"slots.{name}" for name in self.sample(sorted(SLOTS), 2)]

    def scalar(self):
        return self.choice(self.choice([self.slots, LITERALS, LITERALS, NAMES]))

    def factor(self, depth):
        match self.randrange(12):
            case 0 if depth:
                return f"({self.expression(depth - 1)})"
            case 1:
                return self.choice(["undefined", "empty", "empty"])
            case 2:
                return self.set()
        return self.scalar()

    def set(self):
        return f"{{ {' '.join(self.scalar() for _ in range(self.randrange(4)))} }}"

    def term(self, depth):
        left = self.choice([*self.slots, self.factor(depth)])
        match self.randrange(11):
            case 0 | 1:
                return f"not {self.term(depth)}"
            case 2:
                return f"({self.expression(depth - 1)})" if depth else left
            case 3:
                return left
            case 4:
                return f"{left} contains {self.scalar()}"
            case 5:
                return f"{self.set()} contains {self.choice(self.slots)}"
            case 6:
                return f"{left} matches {self.choice(PATTERNS)}"
        return f"{left} {self.choice(OPERATORS)} {self.factor(depth)}"

    def expression(self, depth=2):
        text = self.term(depth)
        for _ in range(self.choice([0, 0, 0, 1, 1, 3])):
            text += f" {self.choice(['and', 'or', 'AND'])} {self.term(depth)}"
        return text


def pypred_says(predicate, document):
    try:
        return predicate.evaluate(document)
    except (TypeError, AttributeError, InvalidPredicate):  # a lone `empty` is invalid
        return None


def compile_flows(folder, flows):
    files = {
        "data/flows.yml": json.dumps({"flows": flows}, indent=1),
        "domain.yml": json.dumps({"slots": SLOTS}),
    }
    root = write_project(folder / "project", files=files)
    package = compile_unchecked(root, folder / "out" / "random_conditions")
    return Program(import_package(package).__name__)


def random_flows(seed, count):
    """Each has a guard, and a first step that branches three ways, or else ends."""
    rng = Conditions(seed)
    flows = {}
    for number in range(count):
        rng.focus()
        assigned = [{rng.slots[0].removeprefix("slots."): rng.choice(VALUES)}]
        first = {"set_slots": assigned} if number % 4 == 0 else {"noop": True}
        branches = [{"if": rng.expression(), "then": f"way_{n}"} for n in range(3)]
        flows[f"flow_{number}"] = {
            "description": "random",
            "if": rng.expression(),
            "steps": [
                {"id": "first", **first, "next": [*branches, {"else": "END"}]},
                *({"id": f"way_{n}", "noop": True, "next": "END"} for n in range(3)),
            ],
        }
    return flows


def run(step, turn):
    with pytest.raises(StopIteration) as returned:
        step.body(turn).send(None)
    return returned.value.value.name


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_generated_python_agrees_with_pypred(tmp_path, seed):
    flows = random_flows(seed, 250)
    program = compile_flows(tmp_path, flows)
    rng = random.Random(seed)
    compared = 0
    for id, flow in flows.items():
        name = rng.choice(sorted(SLOTS))
        texts = [flow["if"], *(b["if"] for b in flow["steps"][0]["next"][:3])]
        guard, *branches = (Predicate(t.replace("{{context.name}}", name)) for t in texts)
        for _ in range(20):
            slots = {slot: rng.choice(VALUES) for slot in SLOTS}
            context = {"name": name, "x": rng.choice(VALUES)}
            turn = SimpleNamespace(slots=program.view(slots, []), context=context)
            taken = run(program.flow(id).steps["first"], turn)
            allowed = program.entries[id].guard
            allowed = allowed(turn) if callable(allowed) else allowed

            document = {"slots": slots, "context": context}
            assert pypred_says(guard, document) in (None, allowed), (texts[0], document)
            for number, branch in enumerate(branches):
                if (answer := pypred_says(branch, document)) is not None:
                    assert (taken == f"way_{number}") == answer, (texts, document)
                    compared += 1
                if taken == f"way_{number}":
                    break
    assert compared > 5000


def test_random_conditions_pass_the_linters(tmp_path):
    compile_flows(tmp_path, random_flows(0, 120))
    assert_clean(tmp_path / "out")


def test_the_grammar_accepts_what_pypred_accepts():
    """Valid conditions, with one word dropped, doubled or swapped."""
    rng = Conditions(0)
    refused = 0
    for _ in range(500):
        rng.focus()
        words = rng.expression(1).replace("{{context.name}}", "x").split()
        spot = rng.randrange(len(words))
        words[spot : spot + 1] = rng.choices(words, k=rng.randrange(3))
        text = " ".join(words)
        try:
            parse_condition(text)
        except ParseError as error:
            refused += 1
            assert 0 <= error.start <= error.end <= len(text)
            # pypred takes any value in a set or as a pattern, and fails on it later.
            if not re.match("a set holds|`matches` needs", error.message):
                assert not Predicate(text).is_valid(), text
        else:
            assert Predicate(text).is_valid(), text
    assert 100 < refused < 480


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("slots.number < 1", False),
        ("not slots.number < 1", True),
        ("slots.number < 1 or slots.text", True),
        ("slots.text > 1", False),
        ("slots.text contains 1", False),
        ("slots.number.k = 1", False),
        ("slots.number.k != 1", False),
        ("slots.number.k is not null", False),
        ("not slots.number.k = 1", True),
        ("'{{context.x}}' = 'a'", False),
        ("slots.text matches '{{context.x}}'", False),
    ],
)
def test_where_pypred_would_raise_or_parse_a_value(tmp_path, condition, holds):
    steps = [{"noop": True, "next": "END"}]
    flows = {"one": {"description": "d", "if": condition, "steps": steps}}
    program = compile_flows(tmp_path, flows)
    context = {"x": "a' or 'a|("}
    turn = SimpleNamespace(slots=program.view({"text": "a"}), context=context)
    assert program.entries["one"].guard(turn) is holds
