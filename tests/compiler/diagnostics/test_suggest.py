import pytest

from flowc.diagnostics.suggest import suggest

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
