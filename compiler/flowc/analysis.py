"""Load, resolve and check: all that the compiler knows of a project before it emits."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from flowc import ir
from flowc.check import check
from flowc.diagnostics import Diagnostic, Fix
from flowc.diagnostics.codes.loading import UNKNOWN_KEY
from flowc.diagnostics.masking import masked_message
from flowc.diagnostics.silence import unsilenced
from flowc.diagnostics.source import Source
from flowc.load import FileCache, ProjectPaths, load_project
from flowc.load.context import Typo
from flowc.load.files import Files, Unreadable
from flowc.resolve import resolve

_MOST_TRIALS = 5  # each costs an analysis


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
    """`overlay` has unsaved texts, by relative path. See `load_project` for `cache`.

    A misspelt key is reported once, and not each thing that is missed because it is ignored.
    No pass has to know of this: the project is analysed again with the key corrected, and
    whatever is then no longer reported was a consequence.
    """
    overlay, files = overlay or {}, {} if cache is None else cache
    analysis, typos = _as_written(paths, overlay, files)
    diagnostics, sources = analysis.diagnostics, analysis.sources
    reported = {d.span for d in diagnostics if d.code is UNKNOWN_KEY}  # so not silenced
    alike: dict[tuple[str, str], set[Fix]] = defaultdict(set)
    for key, fix in typos:
        if fix.span in reported:
            alike[key, fix.replacement].add(fix)
    for fixes in [*alike.values()][:_MOST_TRIALS]:
        if all(d.code is UNKNOWN_KEY for d in diagnostics):
            break
        corrected = {
            file: sources[file].fixed(fix for fix in fixes if fix.span.file == file)[0]
            for file in {fix.span.file for fix in fixes}
        }
        trial, _ = _as_written(paths, {**overlay, **corrected}, dict(files))
        # What cannot be read says nothing of the names that it hides.
        if trial.project.partial <= analysis.project.partial:
            diagnostics = _without_consequences(diagnostics, trial.diagnostics, fixes)
    return replace(analysis, diagnostics=diagnostics)


def _without_consequences(
    before: list[Diagnostic], after: list[Diagnostic], fixes: set[Fix]
) -> list[Diagnostic]:
    """`before`, less what `fixes` made go away. A typo that caused an error becomes one."""

    def identity(d: Diagnostic) -> object:  # without the column, which a fix may move
        return d.span[:2], d.code.name, d.message

    remaining = set(map(identity, after))
    gone = {d for d in before if d.code is not UNKNOWN_KEY and identity(d) not in remaining}
    fatal = {fix.span: fix for fix in fixes} if any(d.severity == "error" for d in gone) else {}
    needed = "{}, and the project needs what it holds".format
    return [
        replace(d, severity="error", message=needed(d.message), fix=fatal[d.span])
        if d.code is UNKNOWN_KEY and d.span in fatal
        else d
        for d in before
        if d not in gone
    ]


def _as_written(
    paths: ProjectPaths, overlay: Mapping[str, str], cache: FileCache
) -> tuple[Analysis, list[Typo]]:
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
    return Analysis(project, diagnostics, sources), loaded.typos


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
