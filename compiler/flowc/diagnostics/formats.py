"""Diagnostics for programs: JSON, GitHub's annotations and SARIF."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from flowc import __version__
from flowc.diagnostics.record import Code, Diagnostic, Span
from flowc.diagnostics.text import one_line, shown_path

_GITHUB_MESSAGE = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_GITHUB_PROPERTY = {**_GITHUB_MESSAGE, ord(":"): "%3A", ord(","): "%2C"}


def render_json(diagnostics: Sequence[Diagnostic]) -> str:
    records = [
        {
            "code": diagnostic.code.name,
            "severity": diagnostic.severity,
            "message": diagnostic.message,
            **diagnostic.span._asdict(),
            "help": diagnostic.help,
            "notes": [{"message": n.message, **n.span._asdict()} for n in diagnostic.notes],
        }
        for diagnostic in diagnostics
    ]
    return json.dumps({"diagnostics": records}, indent=2) + "\n"


def render_github(diagnostics: Sequence[Diagnostic], folder: str = "") -> str:
    return "".join(_annotation(diagnostic, folder) for diagnostic in diagnostics)


def render_sarif(diagnostics: Sequence[Diagnostic], folder: str = "") -> str:
    codes = {diagnostic.code.name: diagnostic.code for diagnostic in diagnostics}
    rules = [_rule(codes[name]) for name in sorted(codes)]
    run = {
        "tool": {"driver": {"name": "flowc", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(diagnostic, folder) for diagnostic in diagnostics],
    }
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
    return json.dumps(log, indent=2) + "\n"


def _annotation(diagnostic: Diagnostic, folder: str) -> str:
    span = diagnostic.span
    properties = {
        "file": shown_path(span.file, folder),
        "line": span.line,
        "col": span.column,
        # GitHub takes an end only for a mark within one line.
        **({"endColumn": span.end_column} if span.end_line == span.line else {}),
        "title": f"{diagnostic.code.title} ({diagnostic.code.name})",
    }
    notes = [
        f"{shown_path(note.span.file, folder)}:{note.span.line}: {note.message}"
        for note in diagnostic.notes
    ]
    message = "\n".join(map(one_line, [*_with_help(diagnostic).split("\n"), *notes]))
    written = ",".join(
        f"{k}={one_line(str(v)).translate(_GITHUB_PROPERTY)}" for k, v in properties.items()
    )
    return f"::{diagnostic.severity} {written}::{message.translate(_GITHUB_MESSAGE)}\n"


def _rule(code: Code) -> dict[str, Any]:
    explanation = _message(code.explanation)
    return {
        "id": code.name,
        "shortDescription": _message(code.title),
        "fullDescription": explanation,
        "help": {**explanation, "markdown": explanation["text"]},
        "defaultConfiguration": {"level": code.severity},
    }


def _result(diagnostic: Diagnostic, folder: str) -> dict[str, Any]:
    return {
        "ruleId": diagnostic.code.name,
        "level": diagnostic.severity,
        "message": _message(_with_help(diagnostic)),
        "locations": [_location(diagnostic.span, folder)],
        "relatedLocations": [
            {"id": index, "message": _message(note.message), **_location(note.span, folder)}
            for index, note in enumerate(diagnostic.notes)
        ],
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF a single brace marks a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(span: Span, folder: str) -> dict[str, Any]:
    uri = quote(shown_path(span.file, folder), errors="surrogateescape")
    region = {
        "startLine": span.line,
        "startColumn": span.column,
        "endLine": span.end_line,
        "endColumn": span.end_column,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _with_help(diagnostic: Diagnostic) -> str:
    return "\n".join(filter(None, (diagnostic.message, diagnostic.help)))
