"""Applies the fixes that diagnostics carry, and changes nothing else in a file."""

from collections import defaultdict
from pathlib import Path

from flowc.analysis import Analysis, analyse
from flowc.atomic import replace_file
from flowc.diagnostics import Fix
from flowc.diagnostics.source import Source
from flowc.load import ProjectPaths
from flowc.load.context import Context
from flowc.load.files import YAML_SUFFIXES, Files, Unreadable
from flowc.load.yaml_reader import read_yaml

_MAX_ROUNDS = 50  # a fix can uncover another, such as the same typo in the next variation


def fix_project(paths: ProjectPaths, unsafe: bool) -> tuple[Analysis, int]:
    """Returns what is left to say of the project, and the number of fixes made.

    Raises `OSError` if a file cannot be written; that file is then as it was.
    """
    analysis, total = analyse(paths), 0
    for _ in range(_MAX_ROUNDS):
        made = 0
        for name, fixes in _by_file(analysis, unsafe).items():
            source = analysis.sources[name]
            text, count = fixed(source, fixes)
            if count:
                _rewrite(paths.root / name, source, text)
                made += count
        if not made:
            break
        analysis, total = analyse(paths), total + made
    return analysis, total


def _by_file(analysis: Analysis, unsafe: bool) -> dict[str, list[Fix]]:
    fixes: dict[str, list[Fix]] = defaultdict(list)
    for fix in sorted({d.fix for d in analysis.diagnostics if d.fix}):
        file = fix.span.file
        if (fix.safe or unsafe) and file in analysis.sources and not file.startswith("<"):
            fixes[file].append(fix)
    return fixes


def fixed(source: Source, fixes: list[Fix]) -> tuple[str, int]:
    """The text after those of `fixes` that leave it well formed, and their number."""
    text, count = source.fixed(fixes)
    if _is_sound(source.name, text):
        return text, count
    # A replacement clashes with the quotes around it.
    return source.fixed([f for f in fixes if _is_sound(source.name, source.fixed([f])[0])])


def _is_sound(name: str, text: str) -> bool:
    if not name.lower().endswith(YAML_SUFFIXES):
        return True
    try:
        read_yaml(Source(name, text), Context(Files(Path(), {})))
    except Unreadable:
        return False
    return True


def _rewrite(path: Path, source: Source, text: str) -> None:
    with path.open("r+b") as current:  # also refuses a read-only file
        if current.read() != source.bom + source.text.encode(source.encoding):
            raise OSError(0, "it changed while flowc was reading it", str(path))
    replace_file(path, source.bom + text.encode(source.encoding))
