import pytest

from flowc.check.conditions.backtracking import ambiguous_text

SLOW = [
    "^([a-zA-Z0-9]+[._-]?)+@[a-z0-9]+[.][a-z]+$",
    "(a+)+$",
    "^(a*)*b",
    "^(a|a)+$",
    "^(a|aa)+$",
    r"^(\w+\s?)*$",
    r"^(\d{1,3})+$",
    r"^(\w|\d\d)+!",
    r"(.*,){30}x",
    r"^\w+([.-]?\w+)*@",
    r"(?i)^(a+A+)+$",
    "^(?=(ä+)+$)",
    "^(([a-z])+.)+[A-Z]$",
]
FINE = [
    r"^[\w.+-]+@[\w-]+\.[\w.]+$",
    r"^(\w+\.)+\w+$",
    r"^\w+([.-]\w+)*@",
    r"^(\d{3})+$",
    r"^(\d{4} ?)+$",
    r"^\d{1,3}(,\d{3})*$",
    r"^(\d{1,3}\.?){4}$",
    "^(a+A+)+$",
    "^(ab|ac)+$",
    r'^"([^"\\]|\\.)*"$',
    "(a+)+",
    "^(a+)+b?",
    "^(a++)+$",
    r"^(\w+\b\s?)+$",
    r"^([A-Z]{2}\d{2}[a-z0-9]{11,30};)+$",
    "((a{100}){100})+$",
    "",
]


@pytest.mark.parametrize("pattern", SLOW + FINE)
def test_only_exponential_patterns_are_found(pattern):
    assert (ambiguous_text(pattern) is not None) == (pattern in SLOW)
