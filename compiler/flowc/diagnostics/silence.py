"""Warnings that the author has asked not to see."""

import re
from collections.abc import Iterable, Iterator, Mapping

from flowc.diagnostics.codes import all_codes
from flowc.diagnostics.codes.loading import UNKNOWN_CODE
from flowc.diagnostics.record import Diagnostic, Span
from flowc.diagnostics.source import Source
from flowc.diagnostics.suggest import unknown_name

_COMMENT = re.compile(r"# *flowc: *ignore\b(?: *\[([^\]\r\n]*)\])?")
_BLOCK_HEADER = re.compile(r"(?:^|\s)[|>][-+\d]*\s*$")
_EVERY_CODE = "*"


def unsilenced(
    diagnostics: Iterable[Diagnostic], sources: Mapping[str, Source], ignored: Mapping[str, Span]
) -> list[Diagnostic]:
    """Drop the warnings that a comment or `ignored` names; add any for unknown codes."""
    named = [*ignored.items()]
    silenced: set[tuple[str, int, str]] = set()
    for source in sources.values():
        for comment in _COMMENT.finditer(source.text):
            codes = [*_codes(comment, source)]
            named += codes
            silenced.update(
                (source.name, line, code)
                for line in _lines_covered(source, source.span(*comment.span()))
                for code in [code for code, _ in codes] or [_EVERY_CODE]
            )
    known = all_codes() if named else {}
    unknown = [
        unknown_name(UNKNOWN_CODE, span, f"no check is named `{code}`", code, known)
        for code, span in named
        if code not in known
    ]
    return [
        diagnostic
        for diagnostic in (*diagnostics, *unknown)
        if diagnostic.severity == "error"
        or not (
            diagnostic.code.name in ignored
            or (*diagnostic.span[:2], diagnostic.code.name) in silenced
            or (*diagnostic.span[:2], _EVERY_CODE) in silenced
        )
    ]


def _codes(comment: re.Match[str], source: Source) -> Iterator[tuple[str, Span]]:
    offset = comment.start(1)
    for code in re.finditer(r"[^\s,]+", comment[1] or ""):
        yield code[0], source.span(offset + code.start(), offset + code.end())


def _lines_covered(source: Source, comment: Span) -> range:
    """Its own line; the next, if it stands alone; or the block of text that it heads."""
    last = comment.line
    before = source.line(last)[: comment.column - 1]
    if before.strip() in ("", "{"):
        last += 1
    elif _BLOCK_HEADER.search(before):
        margin = " " * (len(before) - len(before.lstrip(" -")) + 1)
        while source.offset(last + 1, 1) < len(source.text):
            following = source.line(last + 1)
            if following.strip() and not following.startswith(margin):
                break
            last += 1
    return range(comment.line, last + 1)
