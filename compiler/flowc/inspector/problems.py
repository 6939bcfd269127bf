"""A build's diagnostics, as the page shows them."""

from typing import Any

from flowc.analysis import Analysis
from flowc.diagnostics import Span
from flowc.diagnostics.masking import masked_line
from flowc.diagnostics.text import summary

_MOST_DIAGNOSTICS = 200
_CONTEXT = 100  # characters on each side of what is marked


def problems(analysis: Analysis) -> dict[str, Any]:
    errors_first = sorted(analysis.diagnostics, key=lambda d: d.severity != "error")
    return {
        "failed": analysis.failed(),
        "summary": summary(analysis.diagnostics),
        "diagnostics": [
            {
                "severity": each.severity,
                "code": each.code.name,
                "file": each.span.file,
                "help": each.help,
                "places": [
                    place(analysis, span, message)
                    for span, message in ((each.span, each.message), *each.notes)
                ],
            }
            for each in errors_first[:_MOST_DIAGNOSTICS]
        ],
    }


def place(analysis: Analysis, span: Span, message: str) -> dict[str, Any]:
    source = analysis.sources.get(span.file)
    line = masked_line(source, span.line) if source else ""
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    return {
        "message": message,
        "where": f"{span.file}:{span.line}:{span.column}",
        "excerpt": (
            line[:start][-_CONTEXT:].lstrip(),
            line[start:end][: 2 * _CONTEXT],
            line[end:][:_CONTEXT],
        ),
    }
