"""The classes of a slot's values, held against the conditions that cut them."""

import random

from flowc.explore.conditions import outcome
from flowc.verify.space import Space
from flowc_grammar import parse_condition

NUMBERS = [-3, 0, 0.5, 1, 2, 100, 100.5]
VALUES = [None, True, False, "", "a", "100", [], [1], {}]
VALUES += [number + step for number in NUMBERS for step in (-0.25, 0, 0.25)]


def test_every_value_is_on_the_side_of_a_test_that_it_takes():
    rng = random.Random(1)
    texts = ["slots.x", "slots.x = true", "slots.x is null", "{2 100} contains slots.x"]
    texts += (f"slots.x {it} {n}" for n in NUMBERS for it in rng.sample(["<", "<=", "=", ">"], 3))
    tests = [parse_condition(text) for text in [*texts, "slots.x < 'b'", "2 >= slots.x"]]
    space = Space({"x": []}, tests)
    for test in tests:
        holding, failing = space.split(space.cube(space.field["x"]), test)
        assert not any(one & other & space.field["x"] for one in holding for other in failing)
        for value in VALUES:
            side = holding if outcome(test, {"x": value}) else failing
            assert any(cube & space.of("x", value) for cube in side), (test, value)
    for test, value in ((test, value) for test in tests[:-2] for value in NUMBERS):
        halves = space.split(space.cube(space.of("x", value)), test)
        assert [*map(bool, halves)] == [holds := outcome(test, {"x": value}), not holds]
