"""Finds test files, and turns them into cases."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from flowc import ir
from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.loading import INVALID_VALUE, MISSING_KEY, UNKNOWN_KEY
from flowc.diagnostics.source import Source
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.load import nodes
from flowc.load.context import Context, Unusable
from flowc.load.files import TEST_FOLDERS, Files, Unreadable, start_of
from flowc.load.nodes import Text
from flowc.load.yaml_reader import read_yaml
from flowc.resolve.endpoints import resolve_model
from flowc.testing import files, references
from flowc.testing.assertions import PLAIN_STEPS
from flowc.testing.cases import Case, Exchange, JudgeModels, Stubs
from flowc.testing.files import CaseFile
from flowc_runtime import ModelGroup

_STEP_KINDS = ("user", "set_slots", "meanwhile", *PLAIN_STEPS)
T = TypeVar("T")


class Suite(NamedTuple):
    cases: list[Case]  # of the files that have no error
    diagnostics: list[Diagnostic]
    sources: Mapping[str, Source]

    @property
    def errors(self) -> dict[str, list[Diagnostic]]:
        """By file."""
        errors: dict[str, list[Diagnostic]] = {}
        for diagnostic in self.diagnostics:
            if diagnostic.severity == "error":
                errors.setdefault(diagnostic.span.file, []).append(diagnostic)
        return errors


def load_suite(
    project: ir.Project, paths: Sequence[Path] = (), overlay: Mapping[str, str] | None = None
) -> Suite:
    """The tests at `paths`, or else in the project's usual folders. `overlay` has unsaved texts."""
    loader = _Loader(project, overlay or {})
    cases = [case for name in loader.find(paths) for case in loader.cases(name)]
    diagnostics = sorted(
        map(_strictly, dict.fromkeys(loader.context.diagnostics)), key=lambda d: d.span
    )
    suite = Suite([], diagnostics, loader.files.sources)
    broken = suite.errors.keys()
    suite.cases.extend(c for c in cases if broken.isdisjoint(loader.scope(c.file)))
    return suite


def _strictly(diagnostic: Diagnostic) -> Diagnostic:
    """Ignoring a misspelt key would let a test pass with nothing checked."""
    if diagnostic.code is UNKNOWN_KEY and "did you mean" in (diagnostic.help or ""):
        message = diagnostic.message.removesuffix(", so it is ignored")
        return replace(diagnostic, severity="error", message=message)
    return diagnostic


class _Loader:
    def __init__(self, project: ir.Project, overlay: Mapping[str, str]) -> None:
        self.files = Files(project.root, overlay)
        self.context = Context(self.files)
        self.project = project
        self.names = references.Names(project, self.context)
        self._named: set[str] = set()  # files asked for by name, which must be tests
        self._read: dict[str, CaseFile | None] = {}
        self._scopes: dict[str, list[str]] = {}

    def find(self, paths: Sequence[Path]) -> list[str]:
        starts = [self.files.name(path) for path in paths]
        found: list[str] = []
        try:
            for start in starts or self.files.find(".", *TEST_FOLDERS):
                if self.files.exists(start):
                    self._named.add(start)
                found += [start] if start in self._named else self.files.walk(start)
        except Unreadable as error:
            self.context.report(error.diagnostic)
        return [name for name in dict.fromkeys(found) if not _is_conftest(name)]

    def scope(self, name: str) -> list[str]:
        """The files whose definitions a test file sees, the nearest last.

        These are the `conftest.yml` of the project, then of each folder down to the file.
        """
        if name not in self._scopes:
            folders = [folder.as_posix() for folder in reversed(Path(name).parents)]
            found = []
            for folder in folders:
                if os.path.basename(folder) != "..":
                    try:
                        found.append(self.files.find_yaml(folder, "conftest"))
                    except Unreadable:
                        continue
            self._scopes[name] = [*filter(None, found), name]
        return self._scopes[name]

    def cases(self, name: str) -> Iterator[Case]:
        if (file := self._file(name)) is None:
            return
        scope = [f for other in self.scope(name) if (f := self._file(other))]
        seen = Counter[str]()
        for case in file.test_cases:
            title = case.test_case
            seen[title] += 1
            slots: dict[Text, Any] = {}
            for fixture in case.fixtures:
                slots |= self._look_up("fixture", fixture, [f.fixtures for f in scope])
            stubbing = [*scope, case]
            yield Case(
                str(title),
                title.span,
                str(title) if seen[title] == 1 else f"{title} ({seen[title]})",
                {str(k): v for k, v in slots.items() if k in self.project.slots},
                self._exchanges(case, scope),
                Stubs(
                    _stubs_for(title, (f.stub_custom_actions for f in stubbing)),
                    _stubs_for(title, (f.stub_mcp_tools for f in stubbing)),
                    _stubs_for(title, (f.stub_agents for f in stubbing)),
                ),
                case.guarantees and self.names.guarantees(case.guarantees),
                self._judge(scope),
            )

    def _judge(self, scope: list[CaseFile]) -> JudgeModels:
        groups = {}
        for field in JudgeModels._fields:
            for llm in (getattr(file.llm_judge, field, None) for file in scope):
                if llm and (name := llm.model_group):
                    groups[field] = self.project.model_groups.get(name) or ModelGroup(str(name))
                elif llm:
                    groups[field] = ModelGroup(f"judge_{field}", (resolve_model(llm),))
        return JudgeModels(**groups)

    def _file(self, name: str) -> CaseFile | None:
        if name not in self._read:
            self._read[name] = None
            try:
                self._read[name] = self._parse(name)
            except Unreadable as error:
                self.context.report(error.diagnostic)
            except Unusable:
                pass
        return self._read[name]

    def _parse(self, name: str) -> CaseFile | None:
        """None for YAML that is not meant as a test, such as a test's own data."""
        documents = read_yaml(self.files.read(name), self.context)
        if not documents or not (_is_conftest(name) or any(map(_has_cases, documents))):
            if name in self._named:
                message = "this file has no `test_cases`"
                self.context.report(MISSING_KEY.at(start_of(name), message))
            return None
        if len(documents) > 1:
            message = "a test file holds one YAML document, and this is a second"
            self.context.report(INVALID_VALUE.at(documents[1].span, message))
        file = CaseFile.read(documents[0], self.context)
        self.names.check_file(file)
        return file

    def _exchanges(self, case: files.Case, scope: list[CaseFile]) -> list[Exchange]:
        def metadata(name: Text | None) -> dict[Text, Any]:
            tables = [file.metadata for file in scope]
            return {} if name is None else self._look_up("metadata", name, tables)

        exchanges = [Exchange(case.test_case.span, None)]
        asserted = False
        if not case.steps and not case.broken:
            self._error(case.at_key("steps"), "this test case has no steps")
        for step in case.steps:
            if step.has("exactly") and step.exactly is None and "exactly" not in step.broken:
                self._error(step.at_key("exactly"), "`exactly` has no value; write `[]` for none")
            turns = [key for key in _STEP_KINDS[:3] if step.has(key)]
            if turns[1:]:
                self._error(step.at_key(turns[1]), f"`{turns[1]}` needs a step of its own")
            elif turns:
                asserted = bool(step.assertions)
                exchanges.append(
                    self._exchange(step, {**metadata(case.metadata), **metadata(step.metadata)})
                )
            elif step.assertions or step.exactly or step.commands is not None:
                self._error(step.span, "this belongs on a `user` step, without a dash")
            elif not any(step.has(key) or _near(key, step) for key in _STEP_KINDS):
                self._error(step.span, "a step needs `user`, or something to check")
            try:
                if (checks := step.plain_checks(self.context)) and not asserted:
                    exchanges[-1].expected.append(checks)
            except Unusable:
                continue
        for exchange in exchanges:
            self.names.check_exchange(exchange)
        return exchanges

    def _exchange(self, step: files.Step, metadata: dict[Text, Any]) -> Exchange:
        for text, command in step.commands or ():
            self.names.check_command(text, command)
        return Exchange(
            step.at("user"),
            str(step.user or "") if step.has("user") else None,
            None if step.commands is None else [pair[1] for pair in step.commands],
            {str(key): value for key, value in metadata.items()},
            list(step.assertions),
            step.assertion_order_enabled,
            step.exactly,
            step.channel and str(step.channel),
            (step.set_slots or {}) if step.has("set_slots") else None,
            step.meanwhile,
        )

    def _look_up(
        self, kind: str, name: Text, tables: list[dict[Text, files.Values]]
    ) -> files.Values:
        for table in reversed(tables):
            if name in table:
                return table[name]
        self.context.report(
            unknown_name(
                INVALID_VALUE,
                name.span,
                f"no {kind} is named `{name}`",
                name,
                [known for table in tables for known in table],
                otherwise="define it in this file, or in a conftest.yml above it",
            )
        )
        return {}

    def _error(self, span: Span, message: str) -> None:
        self.context.report(MISSING_KEY.at(span, message))


def _near(key: str, step: files.Step) -> bool:
    """Whether the step has a misspelling of `key`, which is reported as such."""
    return suggest(key, step.written.node) is not None


def _is_conftest(name: str) -> bool:
    return Path(name).stem.lower() == "conftest"


def _has_cases(document: nodes.Node) -> bool:
    """A near miss counts, so that a typo in the key cannot hide a whole file."""
    if isinstance(document, nodes.Sequence):
        return any(isinstance(i, nodes.Mapping) and "test_case" in i for i in document)
    keys = document.names() if isinstance(document, nodes.Mapping) else []
    near = suggest("test_cases", keys)
    return "test_cases" in keys or (near is not None and near.confident)


def _stubs_for(case: str, tables: Iterable[Mapping[Text, T] | None]) -> dict[str, T] | None:
    """The nearer table wins, and within a file `<case>::<name>` wins over `<name>`."""
    stubs: dict[str, T] | None = None
    for table in tables:
        if table is not None:
            keyed = [(key.rpartition("::"), stub) for key, stub in table.items()]
            stubs = stubs or {}
            for owner in ("", case):
                stubs |= {name: stub for (of, _, name), stub in keyed if of == owner}
    return stubs
