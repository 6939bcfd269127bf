"""The one warning that names the parts of Rasa that a project uses and flowc does not."""

import re
from collections.abc import Iterator

from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.loading import UNSUPPORTED
from flowc.load.flows import DataFile
from flowc.load.nodes import Sequence
from flowc.load.project import LoadedProject

_DATA = {"nlu": "trained NLU", "stories": "stories", "rules": "rules"}
_COMPONENTS = {
    "enterprise search": "EnterpriseSearch|DocsearchPolicy",
    "the intentless policy": "IntentlessPolicy",
    "coexistence routing": "Router",
    "trained NLU": "Classifier|Featurizer|Extractor|ResponseSelector",
}


def left_out(project: LoadedProject, data: list[DataFile]) -> Diagnostic | None:
    parts: dict[str, Span] = {}
    for part, span in _uses(project, data):
        parts.setdefault(part, span)
    if not parts:
        return None
    *others, last = parts
    names = f"{', '.join(others)} and {last}" if others else last
    return UNSUPPORTED.at(
        next(iter(parts.values())),
        f"flowc leaves out {names}, which this project uses",
        help="the flows are compiled, and the rest is ignored",
    )


def _uses(project: LoadedProject, data: list[DataFile]) -> Iterator[tuple[str, Span]]:
    for component in (*project.config.policies, *project.config.pipeline):
        for part, pattern in _COMPONENTS.items():
            if re.search(pattern, component.name):
                yield part, component.name.span
                break
    for file in data:
        for key, part in _DATA.items():
            if isinstance(items := file.written.node.get(key), Sequence) and items:
                yield part, file.at_key(key)
    for form in project.own.forms:
        yield "forms", form.span
    if (nlg := project.endpoints.nlg) and nlg.url:
        yield "NLG servers", nlg.at_key("url")
