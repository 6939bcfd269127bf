"""Writes `_search.py`: each flow's words, by which a message finds its likeliest flows.

A flow has one line, which nothing but its own name and description changes.
"""

from flowc import ir
from flowc.emit.module import render
from flowc.emit.syntax import quote
from flowc_runtime.understanding.search import words

PATH = "_search.py"


def search_index(project: ir.Project) -> str:
    flows = {
        quote(id): quote(" ".join(_words(flow)))
        for id, flow in sorted(project.flows.items())
        if not flow.is_pattern
    }
    return render(PATH, flows=flows)


def _words(flow: ir.Flow) -> list[str]:
    names = " ".join([flow.id.text, flow.name or "", *flow.translations.values()])
    # A word of its name counts twice.
    return sorted([*set(words(names))] * 2 + words(flow.description))
