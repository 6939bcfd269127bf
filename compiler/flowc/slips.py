"""Reports a misspelt key once, and not each thing that is missed because it is ignored.

No pass has to know of this. The project is analysed again with the key mended, and what
is then no longer said was a consequence.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from flowc.diagnostics import Diagnostic, Fix
from flowc.diagnostics.codes.loading import UNKNOWN_KEY
from flowc.diagnostics.source import Source
from flowc.load.reading import Slip

_MOST_TRIALS = 5  # each costs an analysis

Trial = Callable[[Mapping[str, str]], list[Diagnostic] | None]


def without_consequences(
    diagnostics: list[Diagnostic], slips: list[Slip], sources: Mapping[str, Source], trial: Trial
) -> list[Diagnostic]:
    """A slip whose consequence is an error becomes the error."""
    reported = {d.span for d in diagnostics if d.code is UNKNOWN_KEY}  # so not silenced
    alike: dict[tuple[str, str], set[Fix]] = defaultdict(set)
    for key, mend in slips:
        if mend.span in reported:
            alike[key, mend.replacement].add(mend)
    for mends in [*alike.values()][:_MOST_TRIALS]:
        others = [d for d in diagnostics if d.code is not UNKNOWN_KEY]
        if not others or (after := trial(_mended(mends, sources))) is None:
            continue
        remaining = set(map(_identity, after))
        gone = {d for d in others if _identity(d) not in remaining}
        diagnostics = [d for d in diagnostics if d not in gone]
        if any(d.severity == "error" for d in gone):
            by_place = {mend.span: mend for mend in mends}
            diagnostics = [_as_error(d, by_place.get(d.span)) for d in diagnostics]
    return diagnostics


def _mended(mends: set[Fix], sources: Mapping[str, Source]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for (file, line, column, end_line, end_column), word, _ in sorted(mends, reverse=True):
        source = sources[file]
        text = texts.get(file, source.text)
        start, end = source.offset(line, column), source.offset(end_line, end_column)
        texts[file] = text[:start] + word + text[end:]
    return texts


def _identity(diagnostic: Diagnostic) -> tuple[str, int, str, str]:
    """Without the column, which a mended key may move."""
    return diagnostic.span.file, diagnostic.span.line, diagnostic.code.name, diagnostic.message


def _as_error(diagnostic: Diagnostic, mend: Fix | None) -> Diagnostic:
    if mend is None or diagnostic.code is not UNKNOWN_KEY:
        return diagnostic
    message = f"{diagnostic.message}, and the project needs what it holds"
    return replace(diagnostic, severity="error", message=message, fix=mend)
