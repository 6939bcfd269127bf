"""Load, resolve and check: all that the compiler knows of a project before it emits."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from flowc import ir
from flowc.check import check
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.masking import masked_message
from flowc.diagnostics.silence import unsilenced
from flowc.diagnostics.source import Source
from flowc.load import FileCache, ProjectPaths, load_project
from flowc.load.files import Files, Unreadable
from flowc.load.reading import Slip
from flowc.resolve import resolve
from flowc.slips import without_consequences


@dataclass(frozen=True)
class Analysis:
    project: ir.Project  # partial if there are errors
    diagnostics: list[Diagnostic]  # in the order of the files, without silenced ones
    sources: Mapping[str, Source]

    def failed(self, strict: bool = False) -> bool:
        return any(strict or each.severity == "error" for each in self.diagnostics)


def analyse(
    paths: ProjectPaths, overlay: Mapping[str, str] | None = None, cache: FileCache | None = None
) -> Analysis:
    """`overlay` has unsaved texts, by relative path. See `load_project` for `cache`."""
    overlay, files = overlay or {}, {} if cache is None else cache
    analysis, slips = _as_written(paths, overlay, files)

    def if_mended(texts: Mapping[str, str]) -> list[Diagnostic] | None:
        trial, _ = _as_written(paths, {**overlay, **texts}, dict(files))
        # What cannot be read says nothing of the names that it hides.
        return None if trial.project.partial > analysis.project.partial else trial.diagnostics

    diagnostics = without_consequences(analysis.diagnostics, slips, analysis.sources, if_mended)
    return replace(analysis, diagnostics=diagnostics)


def _as_written(
    paths: ProjectPaths, overlay: Mapping[str, str], cache: FileCache
) -> tuple[Analysis, list[Slip]]:
    with collector_paused():
        loaded = load_project(paths, overlay, cache)
        project, unresolved = resolve(loaded)
        found = [*loaded.diagnostics, *unresolved, *check(project)]
    sources = {
        **other_sources(found, loaded.sources, Files(paths.root, overlay)),
        **loaded.sources,
    }
    ignored = {str(code): code.span for code in loaded.settings.ignore}
    # An anchored value is read once for each alias, and is wrong each time.
    distinct = {(d.span, d.code.name, d.message): d for d in unsilenced(found, sources, ignored)}
    diagnostics = [_masked(distinct[key], sources) for key in sorted(distinct)]
    return Analysis(project, diagnostics, sources), loaded.slips


@contextmanager
def collector_paused() -> Iterator[None]:
    """A build makes many objects and little garbage, so collecting only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def other_sources(
    diagnostics: list[Diagnostic], known: Mapping[str, Source], files: Files
) -> dict[str, Source]:
    """The files that checks point into and the loader did not read, such as Python."""
    named = {d.span.file for d in diagnostics} | {n.span.file for d in diagnostics for n in d.notes}
    for name in sorted(named - known.keys()):
        with suppress(Unreadable):
            files.read(name)
    return files.sources


def _masked(diagnostic: Diagnostic, sources: Mapping[str, Source]) -> Diagnostic:
    file, line, *_ = diagnostic.span
    message = masked_message(diagnostic.message, sources.get(file), line)
    help = diagnostic.help and masked_message(diagnostic.help, sources.get(file), line)
    return replace(diagnostic, message=message, help=help)
