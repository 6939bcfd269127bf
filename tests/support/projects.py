"""Projects written inline, for tests.

    assistant = build(tmp_path, '''
        slots:
          city: {type: text}
        responses:
          utter_ask_city: [{text: Which city?}]
        flows:
          trip:
            description: plan a trip
            steps:
              - collect: city
    ''')

Each top-level key goes to the file where Rasa expects it. `files` adds any others, by
relative path: sub-agents, `pyproject.toml`, `flowc.lock`, the project's Python.
"""

import atexit
import re
from collections import defaultdict
from contextlib import ExitStack
from textwrap import dedent

from flowc import output
from flowc.analysis import analyse
from flowc.build import import_package, importable
from flowc.emit import emit
from flowc.load import ProjectPaths, load_project
from flowc.resolve import resolve

_KEYS = {
    "data/flows.yml": "flows",
    "domain.yml": "version slots responses actions intents entities session_config",
    "config.yml": "recipe language additional_languages assistant_id pipeline policies",
    "endpoints.yml": "mcp_servers model_groups action_endpoint tracker_store nlg",
}
_FILES = {key: file for file, keys in _KEYS.items() for key in keys.split()}
_latest_project = ExitStack()
atexit.register(_latest_project.close)


def write_project(root, yaml="", files=None):
    texts = defaultdict(str)
    for section in re.split(r"^(?=\w+:)", dedent(yaml), flags=re.MULTILINE)[1:]:
        texts[_FILES[section.partition(":")[0]]] += section
    texts |= {path: dedent(text).lstrip("\n") for path, text in (files or {}).items()}
    for path, text in texts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root


def resolved(root):
    """The IR of a project that must have no errors."""
    analysis = analyse(ProjectPaths(root))
    errors = [
        f"{d.span.file}:{d.span.line}: {d.message}"
        for d in analysis.diagnostics
        if d.severity == "error"
    ]
    assert not errors, "\n".join(errors)
    return analysis.project


def compile_to(root, folder):
    output.write(emit(resolved(root)), folder)
    return folder


def load(root, folder):
    """The assistant of the project at `root`, compiled into `folder`.

    The project's own Python can be imported until the next project is loaded.
    """
    compile_to(root, folder)
    _latest_project.close()
    _latest_project.enter_context(importable(root))
    return import_package(folder).assistant


def build(tmp_path, yaml="", files=None):
    """Writes `tmp_path/project`, compiles it to `tmp_path/compiled`, and imports it.

    For two builds in one test, give each a folder: `build(tmp_path / "new", ...)`.
    """
    return load(write_project(tmp_path / "project", yaml, files), tmp_path / "compiled")


def compile_unchecked(root, folder):
    """Without the checks, for random projects that deserve many a diagnostic."""
    project, _ = resolve(load_project(ProjectPaths(root)))
    output.write(emit(project), folder)
    return folder
