from functools import cache
from random import Random

import pytest

from flowc.diagnostics.suggest import _distance, suggest

NAMES = ["amount", "account", "to", "utter_ask_name", "Recipient", "size_a", "size_b"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("amout", ("amount", True)),
        ("amuont", ("amount", True)),
        ("RECIPIENT", ("Recipient", True)),
        ("utter-ask-name", ("utter_ask_name", True)),
        ("uter_ask_name", ("utter_ask_name", True)),
        ("ot", ("to", False)),
        ("size_c", ("size_a", False)),
        ("utter_ask_age", None),
        ("balance", None),
        ("", None),
    ],
)
def test_suggestions(name, expected):
    assert suggest(name, NAMES) == expected
    assert suggest(name, reversed(NAMES)) == expected


def test_the_right_name_is_found_among_thousands():
    names = [f"utter_ask_field_{n}" for n in range(5000)]
    for name in names[::250]:
        assert suggest(name.replace("field", "feild"), names) == (name, True)


def test_the_distance_is_that_of_the_textbook_definition():
    @cache
    def edits(a, b):
        if not a or not b:
            return len(a + b)
        ways = [edits(a[1:], b) + 1, edits(a, b[1:]) + 1]
        ways.append(edits(a[1:], b[1:]) + (a[0] != b[0]))
        if len(a) > 1 and a[:2] == b[1::-1]:
            ways.append(edits(a[2:], b[2:]) + 1)
        return min(ways)

    random = Random(1)
    for _ in range(2000):
        a, b = ("".join(random.choices("abc", k=random.randrange(9))) for _ in "ab")
        assert _distance(a, b) == edits(a, b), (a, b)
