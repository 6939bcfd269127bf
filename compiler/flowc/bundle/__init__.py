"""A folder that `pip install` turns into the running assistant, without flowc."""

import hashlib
import importlib.metadata
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import jinja2

import flowc_runtime
from flowc.analysis import Analysis, analyse, other_sources
from flowc.bundle import code, data, dependencies, servers
from flowc.bundle.folder import MANIFEST, MARK, manifest
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.silence import unsilenced
from flowc.emit import emit
from flowc.load import FileCache, ProjectPaths, load_project
from flowc.load.files import Files
from flowc.load.settings import BundleSettings
from flowc_runtime.host.project_folder import IN_BUNDLE

_TEMPLATES = {
    "pyproject.toml": "pyproject.toml.jinja",
    "Dockerfile": "Dockerfile.jinja",
    ".dockerignore": "dockerignore.jinja",
}


class Bundle(NamedTuple):
    analysis: Analysis  # with the bundle's own diagnostics
    files: dict[str, bytes]  # none if the project has errors
    taken: list[str]  # the project's files that are in it
    requirements: list[str]


class NameTaken(Exception):
    """The package would hide a module that it needs, or be hidden by it."""


def plan(paths: ProjectPaths, name: str) -> Bundle:
    """The bundle whose package is `name`. Raises `NameTaken`, and `OSError` for a file."""
    cache: FileCache = {}
    analysis = analyse(paths, cache=cache)
    if analysis.failed():
        return Bundle(analysis, {}, [], [])
    project, settings = analysis.project, load_project(paths, cache=cache).settings
    wanted = settings.bundle or BundleSettings.model_construct()

    found: list[Diagnostic] = []
    included = data.included(
        project.root, [*wanted.include, *servers.programs(project, settings)], found
    )
    python = code.gather(project, included)
    needs = dependencies.pin(project, python, wanted.dependencies, found)
    found += code.unprovided(python, needs, name, {d.span for d in analysis.diagnostics})
    own = {module.name.partition(".")[0] for module in python.modules}
    if name in {*own, *sys.stdlib_module_names, "flowc_runtime"} or needs.provide(name):
        raise NameTaken(f"the assistant needs another module that is named `{name}`")

    taken = sorted(
        {module.file for module in python.modules}
        | included
        | data.needed(project, python, analysis.sources, found)
    )
    files = {f"{name}/{path}": text.encode() for path, text in emit(project).items()}
    for path in taken:
        files[f"{name}/{IN_BUNDLE}/{path}"] = (project.root / path).read_bytes()
    files |= _runtime()
    files |= _packaging(name, needs, files)
    files[MANIFEST] = manifest(files)

    sources = {
        **other_sources(found, analysis.sources, Files(project.root, {})),
        **analysis.sources,
    }
    ignored = {str(ignore): ignore.span for ignore in settings.ignore}
    ours = [d for d in unsilenced(found, sources, ignored) if d in found]
    analysis = replace(
        analysis,
        diagnostics=sorted([*analysis.diagnostics, *ours], key=lambda d: d.span),
        sources=sources,
    )
    return Bundle(analysis, {} if analysis.failed() else files, taken, needs.required)


def _runtime() -> dict[str, bytes]:
    folder = Path(flowc_runtime.__file__).parent
    files = {
        path.relative_to(folder.parent).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.relative_to(folder).parts
    }
    for distribution in importlib.metadata.distributions(name="flowc"):
        if licence := distribution.read_text("licenses/LICENSE"):
            files["flowc_runtime/LICENSE"] = licence.encode()
    return files


def _packaging(name: str, needs: dependencies.Needs, files: dict[str, bytes]) -> dict[str, bytes]:
    digest = hashlib.sha256(repr((sorted(files.items()), needs.required)).encode())
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__), trim_blocks=True, keep_trailing_newline=True
    )
    variables = {
        "mark": MARK,
        "name": name,
        "digest": digest.hexdigest()[:12],
        "needs": needs,
        "python": "{}.{}".format(*sys.version_info),
        "quoted": lambda text: json.dumps(text, ensure_ascii=False),
    }
    return {
        path: templates.get_template(template).render(variables).encode()
        for path, template in _TEMPLATES.items()
    }
