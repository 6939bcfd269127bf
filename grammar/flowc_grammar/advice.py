"""Says what a condition that does not parse probably meant."""

import re

from lark import UnexpectedInput, UnexpectedToken

from flowc_grammar.errors import ParseError

_IN_A_SET = 'write `{"a" "b"} contains slots.x`, or `slots.list contains "a"`'
_IN_AN_ACTION = "work it out in a custom action, and test the slot that it sets"
_ONE_QUOTE = "close it with the same quote; a backslash does not escape one"

# Habits from other languages: what is found where parsing stops, and the answer.
_HABITS = (
    (r"&&?", "conditions have no `{}`", "write `and`"),
    (r"\|\|", "conditions have no `{}`", "write `or`"),
    (r"\|", "conditions have no filters", _IN_AN_ACTION),
    (r"<>", "conditions have no `{}`", "write `!=`"),
    (r"!==", "conditions have no `{}`", "write `!=`"),
    (r"===", "conditions have no `{}`", "write `==`"),
    (r"=>", "conditions have no `{}`", "write `>=`"),
    (r"=<", "conditions have no `{}`", "write `<=`"),
    (r"!(?!=)", "conditions have no `{}`", "write `not`"),
    (r"(not\s+)?in\b", "conditions have no `{}`", _IN_A_SET),
    (
        r"not\s+(contains|matches)\b",
        "`not` cannot stand in the middle of a test",
        'put it first: `not slots.x contains "a"`',
    ),
    (r",", "conditions have no commas", 'spaces separate the items of a set: `{"a" "b"}`'),
    (r"(?<=\w)\[", "conditions cannot index a list", _IN_AN_ACTION),
    (r"\[", "conditions have no lists", 'write a set, with no commas: `{"a" "b"}`'),
    (r"(?<=\w)\(", "conditions have no functions", _IN_AN_ACTION),
    (r"[+*/%]|-(?=\s)", "conditions have no arithmetic", _IN_AN_ACTION),
    (r"[\"'](?![^\"']*[\"'])", "this text is never closed", _ONE_QUOTE),
    (r"[“”‘’`]", "text needs straight quotes", "write `\"` or `'`"),
)
_COMPARING = {"COMPARE", "IS", "CONTAINS", "MATCHES"}


def explain(text: str, error: UnexpectedInput) -> ParseError:
    token = error.token if isinstance(error, UnexpectedToken) else None
    expected = error.expected if isinstance(error, UnexpectedToken) else set()
    if token is not None and token.type == "$END":
        return _unfinished(text, expected)

    start = error.pos_in_stream or 0
    end = start + (len(token) if token is not None else 1)
    # In `<>` or `===`, the first symbols were a good operator.
    symbols = len(text[:start].rstrip("<>=!"))
    for position in (start, symbols):
        for habit, message, advice in _HABITS:
            if found := re.compile(habit, re.IGNORECASE).match(text, position):
                message = message.format(found[0])
                return ParseError(message, *found.span(), advice)

    word = text[start:end]
    if token is None and word in "\"'":
        return ParseError("this text is never closed", start, end, _ONE_QUOTE)
    if token is None:
        advice = "text goes in quotes"
        return ParseError(f"`{word}` means nothing in a condition", start, end, advice)
    if "NAME" in expected:
        return ParseError(f"a value is missing before `{word}`", start, end)
    if token.type in _COMPARING:
        advice = "join two of them: `1 < slots.x and slots.x < 9`"
        return ParseError("comparisons cannot be chained", start, end, advice)
    if token.type in ("RPAR", "RBRACE"):
        return ParseError(f"this `{word}` closes nothing", start, end)
    return ParseError(
        f"an operator is missing before `{word}`",
        start,
        end,
        "put text in quotes, and `and` or `or` between two tests",
    )


def _unfinished(text: str, expected: set[str]) -> ParseError:
    code = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", _blank, text).rstrip()
    if not code:
        advice = "write a test, such as `slots.amount > 100`"
        return ParseError("this condition is empty", 0, len(text), advice)
    opened = []
    for bracket in re.finditer(r"[(){}]", code):
        if bracket[0] in "({":
            opened.append(bracket)
        else:
            opened.pop()
    if opened and ("NAME" not in expected or "RBRACE" in expected):
        return ParseError(f"this `{opened[-1][0]}` is never closed", *opened[-1].span())
    last = re.split(r"[^\w<>=!(]", code)[-1]
    message = f"a value is missing after `{last}`"
    return ParseError(message, len(code) - len(last), len(code))


def _blank(found: re.Match[str]) -> str:
    """Keeps the length of a string or comment, and hides its brackets."""
    return (" " if found[0].startswith("#") else '"') * len(found[0])
