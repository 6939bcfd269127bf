"""The YAML parser's complaints, reworded for people who do not write parsers."""

import re

import yaml

from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes.loading import INVALID_SYNTAX, LIMIT_EXCEEDED
from flowc.diagnostics.source import Source

_ALIGN = "line it up with the keys or items that it belongs with"
_QUOTE = "put the whole text in quotes"
# The start of the parser's words: ours, and what to do.
_WORDING = {
    "mapping values are not allowed": (
        "a `:` cannot start a value here",
        "check this line's indentation, or put text that holds `: ` in quotes",
    ),
    "did not find expected key": (
        "a key was expected here",
        f"{_ALIGN}; if it follows a quoted part, {_QUOTE}",
    ),
    "did not find expected '-'": ("a list item was expected here", _ALIGN),
    "block sequence entries are not allowed": ("a list cannot start here", _ALIGN),
    "could not find expected ':'": ("this key has no `:`", "write `key: value`"),
    "did not find expected ',' or ']'": ("a `,` or a closing `]` was expected here", None),
    "did not find expected ',' or '}'": ("a `,` or a closing `}` was expected here", None),
    "did not find expected node content": ("a value was expected here", None),
    "found unexpected end of stream": ("this quote is never closed", None),
    "found unexpected document indicator": ("this quote is never closed", None),
    "found unknown escape": (
        "this is not an escape that YAML knows",
        "double the backslash, or use single quotes",
    ),
    "did not find expected comment": ("a value cannot start with `>` or `|`", _QUOTE),
    "found character": ("a value cannot start with this character", _QUOTE),
}
_TAB = "YAML does not allow a tab here", "indent with spaces"
_NO_BREAK_SPACE = re.compile(r"^ *(?:- +)?(?:[\w-]+:|-)?\xa0", re.MULTILINE)
_UNPRINTABLE = re.compile("[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def explain(error: Exception, source: Source) -> Diagnostic:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        found = _UNPRINTABLE.search(source.text)
        if found is None:
            return INVALID_SYNTAX.at(source.span(0, 0), "this file is not valid YAML")
        message = f"YAML does not allow the character U+{ord(found[0]):04X}"
        return INVALID_SYNTAX.at(source.span(*found.span()), message)

    problem, at = error.problem or "", error.problem_mark.index
    if "nesting depth" in problem:  # the C parser's own limit, met while looking ahead
        return LIMIT_EXCEEDED.at(source.span(at, at + 1), "this is nested too deeply")
    # Text pasted from a web page: the parser trips on this line or the next.
    line = source.span(at, at).line
    start, end = source.offset(max(1, line - 1), 1), source.offset(line + 1, 1)
    if pasted := _NO_BREAK_SPACE.search(source.text, start, end):
        span = source.span(pasted.end() - 1, pasted.end())
        message = "this is a no-break space, which YAML takes for a letter"
        return INVALID_SYNTAX.at(span, message, help="type an ordinary space")
    began = error.context_mark.index if error.context_mark else at
    message, help = next(
        (ours for theirs, ours in _WORDING.items() if problem.startswith(theirs)),
        # The Python parser quotes what it found, which could be part of a secret.
        (f"this is not valid YAML: {problem.partition(', but')[0]}", None),
    )
    if "tab character" in problem or source.text.startswith("\t", at):
        message, help = _TAB
    if problem.startswith(("found unexpected", "could not find")) or at >= len(source.text):
        at = began
    span, opening = source.span(at, at + 1), source.span(began, began + 1)
    notes: tuple[Note, ...] = ()
    if "flow" in (error.context or "") and opening.line != span.line:
        notes = (Note(opening, "the bracket opens here"),)
    return INVALID_SYNTAX.at(span, message, help=help, notes=notes)
