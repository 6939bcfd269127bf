"""Analyses a few flows against one small domain, for tests of names and checks."""

from pathlib import Path
from tempfile import mkdtemp
from textwrap import dedent, indent

from flowc.analysis import analyse
from flowc.load import ProjectPaths
from tests.support.projects import write_project

DOMAIN = """
slots:
  cups: {type: float}
  milk: {type: bool}
  name: {type: text}
  blend: {type: categorical, values: [assam, sencha]}
responses:
  utter_ask_cups: [{text: Cups}]
  utter_ask_milk: [{text: Milk}]
  utter_ask_name: [{text: Name}]
  utter_ask_blend: [{text: Blend}]
  utter_yes: [{text: Certainly}]
  utter_no: [{text: Sorry}]
  utter_name: [{text: "Hello {name}"}]
"""


def flow(name, steps, **keys):
    """One flow's YAML. `guard` stands for the key `if`."""
    lines = [f"{'if' if key == 'guard' else key}: {keys[key]}" for key in keys]
    body = "\n".join(["description: tea", *lines, "steps:", dedent(steps).strip("\n")])
    return f"  {name}:\n{indent(body, '    ')}\n"


def analysed(tmp_path, *flows, domain=DOMAIN, files=None):
    yaml = f"{dedent(domain)}\nflows:\n{''.join(flows)}"
    root = write_project(Path(mkdtemp(dir=tmp_path)), yaml, files)
    return analyse(ProjectPaths(root))


def codes(analysis):
    return [each.code.name for each in analysis.diagnostics]


def marked(analysis, span):
    source = analysis.sources[span.file]
    start = source.offset(span.line, span.column)
    return source.text[start : source.offset(span.end_line, span.end_column)]
