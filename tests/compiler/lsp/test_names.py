"""The editor reads structure by itself, and must agree with the resolver."""

import random

import pytest

from flowc.load import ProjectPaths
from flowc.lsp import navigation
from flowc.lsp.completion import completions
from flowc.lsp.names import describe, symbol_of
from flowc.lsp.server import root_of
from flowc.lsp.snapshot import Snapshot
from tests.support.projects import write_project
from tests.support.shared import CORPUS, ROOT, SOUND_PROJECTS, needs_shared

EXAMPLE = ROOT / "examples/bike_shop"


@pytest.mark.parametrize(
    "root",
    [EXAMPLE, *(pytest.param(CORPUS / p, marks=needs_shared) for p in SOUND_PROJECTS)],
    ids=lambda root: root.name,
)
def test_each_name_that_the_resolver_binds_is_found_under_the_cursor(root):
    snapshot = Snapshot(ProjectPaths(root), {})
    project = snapshot.names
    missed = []
    for symbol, span in [*project.references, *project.definitions.items()]:
        if span.file.endswith(".toml"):
            continue
        offset = snapshot.source(span.file).offset(span.line, span.column)
        found = navigation.named_at(snapshot, span.file, offset)
        if not found or symbol_of(found[0]) != symbol:
            missed.append((symbol, span))
    assert project.references
    assert missed == []


def test_no_half_typed_text_makes_a_feature_fail():
    chance, snapshot, offered = random.Random(1), None, 0
    paths = ProjectPaths(EXAMPLE)
    files = sorted([*EXAMPLE.glob("d*/*.yml"), *EXAMPLE.glob("sub_agents/*/*.yml")])
    for _ in range(60):
        path = chance.choice(files)
        text = path.read_text("utf-8")
        cut = chance.randrange(len(text))
        junk = "".join(chance.choices("\"'{}[]:-#&|\t\n\r \0🚲.", k=chance.randrange(4)))
        text = text[:cut] + junk + text[cut + chance.choice([0, 9, 9999]) :]
        snapshot = Snapshot(paths, {path: text}, snapshot)
        file = snapshot.name(path)
        for offset in [cut, *chance.choices(range(len(text) + 1), k=8)]:
            for each in completions(snapshot, file, offset):
                offered += bool(describe(snapshot.names, each.named))
            if found := navigation.named_at(snapshot, file, offset):
                navigation.definitions(snapshot, found[0])
                navigation.references(snapshot, found[0], True)
    assert offered


@pytest.mark.parametrize(
    ("file", "root"),
    [
        ("a/data/flows/x.yml", "a"),
        ("a/domain/domain.yml", "a"),
        ("a/data/more/data/x.yml", "a"),
        ("a/sub_agents/helper/config.yml", "a"),
        ("a/config/endpoints.yml", "a"),
        ("a/examples/b/Data/x.yml", "a/examples/b"),
        ("a/tests/x.yml", None),
    ],
)
def test_the_project_of_a_file(tmp_path, file, root):
    write_project(tmp_path, files={"a/data/y.yml": "", "a/domain/y.yml": "", file: ""})
    assert root_of(tmp_path / file) == (root and tmp_path / root)


def test_an_unchanged_file_is_not_read_again_and_keeps_its_diagnostics(tmp_path):
    write_project(tmp_path, "slots: {a: {type: txt}}\nflows: {}\n")
    first = Snapshot(ProjectPaths(tmp_path), {})
    read = first._cache["domain.yml"]
    second = Snapshot(first.paths, {tmp_path / "data/flows.yml": "flows:"}, first)
    assert second._cache["domain.yml"] is read
    assert second.analysis.diagnostics == first.analysis.diagnostics != []
