"""Finds a project's files, reads each into its model, and puts them together."""

from collections.abc import Mapping as Overlay
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple, TypeVar

from flowc.diagnostics.codes.loading import INVALID_SYNTAX, NO_PROJECT
from flowc.diagnostics.source import Source
from flowc.diagnostics.suggest import suggest
from flowc.load.agents import AgentFile
from flowc.load.commands import with_started
from flowc.load.config import Config
from flowc.load.context import Context, Unusable
from flowc.load.documents import read_documents
from flowc.load.domain import DomainFile
from flowc.load.endpoints import Credentials, Endpoints
from flowc.load.files import DOMAINS, Files, ProjectPaths, Unreadable, start_of
from flowc.load.flows import DataFile
from flowc.load.guarantees import GuaranteesFile
from flowc.load.left_out import left_out
from flowc.load.model import Model
from flowc.load.nodes import Mapping, Node
from flowc.load.project import Definitions, LoadedProject, by_name, merge
from flowc.load.python import ProjectPython
from flowc.load.secrets import without_secrets
from flowc.load.settings import Settings
from flowc.load.toml_reader import read_settings
from flowc.load.yaml_reader import read_yaml
from flowc.lock import Lock, SuppliedSchema, read_lock

M = TypeVar("M", bound=Model)
DEFAULTS_FOLDER = "<flowc>"


class _Contents(NamedTuple):
    """What one data or domain file holds, and what was wrong with it."""

    read_from: tuple[str, bool, bool]  # its text, and whether as data and as domain
    data: list[DataFile]
    domains: list[DomainFile]
    context: Context


FileCache = dict[str, _Contents]


def load_project(
    paths: ProjectPaths, overlay: Overlay[str, str] | None = None, cache: FileCache | None = None
) -> LoadedProject:
    """Read a project. `overlay` has unsaved texts, by path relative to the project.

    It never raises for a mistake in the project: see the result's `diagnostics`.
    Given the same `cache` again, it parses only the data and domain files that changed.
    """
    context = Context(Files(paths.root, overlay or {}))
    return _Loader(paths, context, {} if cache is None else cache).load()


class _Loader:
    def __init__(self, paths: ProjectPaths, context: Context, cache: FileCache) -> None:
        self.paths = paths
        self.context = context
        self.files = context.files
        self.cache = cache
        self._no_files = Files(self.files.root, {})

    def load(self) -> LoadedProject:
        context = self.context
        data, domains = self._data_and_domains()
        endpoints_name = self._locate(self.paths.endpoints, "endpoints")
        document = None if endpoints_name is None else self._document(endpoints_name)
        settings = self._settings()
        started = [name for name, server in settings.servers.items() if server.has("command")]
        endpoints = self._or_empty(Endpoints, with_started(document, started))
        defaults, default_sources = _defaults()
        servers = ((server.name, server) for server in endpoints.mcp_servers)
        groups = ((group.id, group) for group in endpoints.model_groups)
        agents = ((file.agent.name, file) for file in self._agents())
        project = LoadedProject(
            root=self.files.root,
            has_file=self.files.exists,
            own=merge(data, domains, context),
            defaults=defaults,
            config=(config := self._single(Config, self._locate(self.paths.config, "config"))),
            documents=read_documents(config.search_policy, context),
            endpoints=endpoints,
            has_endpoints=endpoints_name is not None,
            mcp_servers=by_name("the MCP server", servers, context),
            model_groups=by_name("the model group", groups, context),
            credentials=self._single(Credentials, self._locate(None, "credentials")),
            agents=by_name("the sub-agent", agents, context),
            settings=settings,
            guarantees=self._guarantees(),
            lock=self._lock(settings),
            python=ProjectPython(self.files.root, self.files.overlay),
            hidden=context.hidden,
            typos=context.typos,
            sources=self.files.sources,
            diagnostics=context.diagnostics,
        )
        project.sources.update(default_sources)
        reported = {d.span for d in context.diagnostics}  # as a typo, say
        context.diagnostics += [d for d in left_out(project, data) if d.span not in reported]
        return project

    def _data_and_domains(self) -> tuple[list[DataFile], list[DomainFile]]:
        paths = self.paths
        data_names = self._yaml_files(paths.data, "data")
        domain_names = self._yaml_files((paths.domain,) if paths.domain else (), *DOMAINS)
        if not data_names and not self.context.hidden:
            self._report_no_data(has_domain=bool(domain_names))
        data: list[DataFile] = []
        domains: list[DomainFile] = []
        for name in {**domain_names, **data_names}:
            # With no domain of its own, a project keeps it among the data.
            in_domain = name in domain_names or not domain_names
            try:
                contents = self._contents(name, name in data_names, in_domain)
            except Unreadable as error:
                self._lose(error)
                continue
            data += contents.data
            domains += contents.domains
            self.context.diagnostics += contents.context.diagnostics
            self.context.typos += contents.context.typos
            self.context.hidden.words |= contents.context.hidden.words
        return data, domains

    def _report_no_data(self, has_domain: bool) -> None:
        if not has_domain:
            message = "this folder has no flows under `data/` and no `domain.yml`"
            help = "name the project's folder, or start one with `flowc init`"
            self.context.report(NO_PROJECT.at(start_of("."), message, help=help))
        elif stray := next(iter(self._yaml_files((), "flows.yml", "flows.yaml", "flows")), None):
            message = "flows are read from `data/`, so the assistant has none"
            help = "move this file there, or name it with `--data`"
            self.context.report(
                NO_PROJECT.at(start_of(stray), message, help=help, severity="warning")
            )

    def _contents(self, name: str, in_data: bool, in_domain: bool) -> _Contents:
        source = self.files.read(name)
        read_from = source.text, in_data, in_domain
        if (known := self.cache.get(name)) and known.read_from == read_from:
            return known
        # A context of its own, which holds on to no other file.
        context = Context(self._no_files)
        data: list[DataFile] = []
        domains: list[DomainFile] = []
        for document in read_yaml(source, context):
            for_data, for_domain = _divide(document, in_data, in_domain)
            data += _validate(DataFile, for_data, context)
            domains += _validate(DomainFile, for_domain, context)
        self.cache[name] = _Contents(read_from, data, domains, context)
        return self.cache[name]

    def _yaml_files(self, given: tuple[Path, ...], *usual: str) -> dict[str, None]:
        found: dict[str, None] = {}
        try:
            for place in [*map(self.files.name, given)] or self.files.find(".", *usual):
                named = given and self.files.exists(place)  # whatever its suffix
                found.update(dict.fromkeys([place] if named else self.files.walk(place)))
        except Unreadable as error:
            self._lose(error)
        return found

    def _locate(self, given: Path | None, stem: str) -> str | None:
        if given is not None:
            return self.files.name(given)
        try:
            folders = [".", *self.files.find(".", "config")]
            return next(filter(None, (self.files.find_yaml(f, stem) for f in folders)), None)
        except Unreadable as error:
            self._lose(error)
            return None

    def _agents(self) -> list[AgentFile]:
        files, given = self.files, self.paths.sub_agents
        try:
            places = [files.name(given)] if given else files.find(".", "sub_agents")
            folders = [folder for place in places for folder in files.children(place)]
            names = [files.find_yaml(folder, "config") for folder in folders]
        except Unreadable as error:
            self._lose(error)
            return []
        documents = [self._document(name) for name in names if name]
        return [agent for node in documents for agent in _validate(AgentFile, node, self.context)]

    def _settings(self) -> Settings:
        table = None
        if self.files.exists("pyproject.toml"):
            try:
                table = read_settings(self.files.read("pyproject.toml"))
            except Unreadable as error:
                self.context.report(error.diagnostic)
        return self._or_empty(Settings, table)

    def _guarantees(self) -> GuaranteesFile:
        """Any slip in this file is an error, or a guarantee would be dropped with a warning."""
        found, start = self.context.diagnostics, len(self.context.diagnostics)
        name = self._locate(None, "guarantees")
        document = None if name is None else self._document(name, secrets=False)
        file = self._or_empty(GuaranteesFile, document)
        found[start:] = [replace(each, severity="error") for each in found[start:]]
        return file

    def _lock(self, settings: Settings) -> Lock:
        def read_text(path: str) -> str | None:
            try:
                return self.files.read(path).text if self.files.exists(path) else None
            except Unreadable as error:
                self.context.report(error.diagnostic)
                return None

        supplied = [SuppliedSchema(*schema) for schema in settings.result_schemas]
        lock, diagnostics = read_lock(read_text, supplied)
        self.context.diagnostics += diagnostics
        return lock

    def _single(self, model: type[M], name: str | None) -> M:
        return self._or_empty(model, None if name is None else self._document(name))

    def _or_empty(self, model: type[M], node: Node | None) -> M:
        if found := _validate(model, node, self.context):
            return found[0]
        return model.empty()

    def _document(self, name: str, secrets: bool = True) -> Node | None:
        """A file's one document. If it may hold `secrets`, none is left in it."""
        documents = self._documents(name)
        if source := self.files.sources.get(name):
            source.holds_secrets = secrets
        if len(documents) > 1:
            message = "this file should hold one YAML document, but a second starts here"
            self.context.report(INVALID_SYNTAX.at(documents[1].span, message))
            self.context.hide(documents[1].source.text)
        if not (documents and secrets):
            return next(iter(documents), None)
        return without_secrets(documents[0], self.context)

    def _documents(self, name: str) -> list[Node]:
        try:
            return read_yaml(self.files.read(name), self.context)
        except Unreadable as error:
            self._lose(error)
            return []

    def _lose(self, error: Unreadable) -> None:
        self.context.report(error.diagnostic)
        if source := self.files.sources.get(error.diagnostic.span.file):
            self.context.hide(source.text)
        else:
            self.context.hidden.anything = True


def _validate(model: type[M], node: Node | None, context: Context) -> list[M]:
    if node is None:
        return []
    try:
        return [model.read(node, context)]
    except Unusable:
        context.hide(node)
        return []


def _divide(document: Node, in_data: bool, in_domain: bool) -> tuple[Node | None, Node | None]:
    """The parts of a document to read as data and as domain."""
    if not in_data:
        return None, document
    if not isinstance(document, Mapping):
        return (document if _holds_flows(document) else None), None
    domain_keys = DomainFile.keys().fields if in_domain else {}
    domain = {k: v for k, v in document.items() if k in domain_keys}
    data = {k: v for k, v in document.items() if k not in domain_keys}
    # Other YAML, such as fixtures for actions, may lie among the data.
    known = [*DataFile.keys().fields, *DataFile.unused, *DataFile.guesses, "slots", "guarantees"]
    ours = any(key in known or suggest(key, known) for key in data) or _holds_flows(document)
    return (
        document.replaced(data) if ours else None,
        document.replaced(domain) if domain else None,
    )


def _holds_flows(node: Node) -> bool:
    """Whether this looks like flows that have lost their `flows:` line, or have another."""
    items = node.values() if isinstance(node, Mapping) else node
    return any(
        isinstance(i, Mapping) and ("steps" in i or "flows" in i or _holds_flows(i)) for i in items
    )


@cache
def _defaults() -> tuple[Definitions, dict[str, Source]]:
    context = Context(Files(Path(), {}))
    sources = {}

    def read(model: type[M], name: str) -> list[M]:
        text = (resources.files("flowc") / "defaults" / name).read_text("utf-8")
        source = sources[f"{DEFAULTS_FOLDER}/{name}"] = Source(f"{DEFAULTS_FOLDER}/{name}", text)
        return [model.read(document, context) for document in read_yaml(source, context)]

    definitions = merge(read(DataFile, "patterns.yml"), read(DomainFile, "domain.yml"), context)
    assert not context.diagnostics, context.diagnostics
    return definitions, sources
