"""Jinja2 templates: their syntax, and the names that they read."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from flowc import ir
from flowc.check.patterns import ALL_FIELDS
from flowc.codes.conditions import UNKNOWN_CONTEXT_FIELD
from flowc.codes.names import UNKNOWN_SLOT
from flowc.codes.responses import INVALID_TEMPLATE, UNKNOWN_VARIABLE
from flowc.diagnostics import Code, Diagnostic, Span
from flowc.diagnostics.suggest import unknown_name
from flowc.diagnostics.wording import listed


def check_response(
    source: ir.Text, project: ir.Project, lacks: Callable[[str], bool]
) -> Iterator[Diagnostic]:
    template = _Template(source)
    yield from template.problems
    yield from template.unknown_variables(
        lambda name: name not in ("slots", "context") and lacks(name),
        project.slots,
        "a response is given each slot by its name, and `context`",
    )
    yield from template.unknown_slots(project)
    if "context" not in project.slots:
        yield from template.unknown_fields(
            "context", ALL_FIELDS, UNKNOWN_CONTEXT_FIELD, "field of `context`"
        )


def check_prompt(
    source: ir.Text, given: frozenset[str], project: ir.Project | None
) -> Iterator[Diagnostic]:
    template = _Template(source)
    yield from template.problems
    yield from template.unknown_variables(
        lambda name: name not in given,
        given,
        f"this kind of prompt is given {listed(sorted(given), 'and')}",
    )
    if project is not None:
        yield from template.unknown_slots(project)


class _Template:
    """Jinja2 is imported only once there is a template to read."""

    def __init__(self, source: ir.Text) -> None:
        from jinja2 import TemplateSyntaxError

        self._source = source
        self._lines = [0, *(m.end() for m in re.finditer(r"\r\n?|\n", source.text))]
        self.problems: list[Diagnostic] = []
        self._reads: dict[str, int] = {}  # variable: the line of its first use
        self._fields: dict[tuple[str, str], int] = {}  # likewise, of `variable.field`
        try:
            self._read()
        except TemplateSyntaxError as error:
            message = f"this is not valid Jinja: {(error.message or '').rstrip('.')}"
            # A folded text is all one line to Jinja2, so look for the word that it names.
            named = re.search(r"(?:unknown tag|got) '(\w+)'", message)
            span = self._word(named[1], error.lineno) if named else self._line(error.lineno)
            self.problems = [INVALID_TEMPLATE.at(span, message)]
        except (RecursionError, ValueError):
            message = "this template is nested too deeply, or has too long a number"
            self.problems = [INVALID_TEMPLATE.at(self._line(1), message)]

    def _read(self) -> None:
        from jinja2 import nodes

        from flowc.check.jinja_names import FALLBACKS, own_names, unknown_functions
        from flowc_runtime.spec.templates import environment

        tree = environment.parse(self._source.text)
        names = list(tree.find_all(nodes.Name))
        own = own_names(tree, environment)
        for kind, name, line, known in unknown_functions(tree, environment):
            self.problems.append(self._unknown(INVALID_TEMPLATE, kind, name, line, known))
        for use in (*tree.find_all(nodes.Filter), *tree.find_all(nodes.Test)):
            if use.name in FALLBACKS and isinstance(use.node, nodes.Name):
                own.add(use.node.name)
        for node in reversed(names):
            if node.name not in own:
                self._reads[node.name] = node.lineno
        for read in tree.find_all((nodes.Getattr, nodes.Getitem)):
            match read:
                case (
                    nodes.Getattr(node=nodes.Name(name=owner), attr=field)
                    | nodes.Getitem(
                        node=nodes.Name(name=owner), arg=nodes.Const(value=str() as field)
                    )
                ) if owner in self._reads and not hasattr(dict, field):
                    self._fields.setdefault((owner, field), read.lineno)
        for load in tree.find_all((nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)):
            message = "a template cannot load another one"
            self.problems.append(INVALID_TEMPLATE.at(self._line(load.lineno), message))
            self._reads.clear()

    def unknown_variables(
        self, lacking: Callable[[str], bool], known: Collection[str], help: str
    ) -> Iterator[Diagnostic]:
        for name, line in self._reads.items():
            if lacking(name):
                yield self._unknown(UNKNOWN_VARIABLE, "variable", name, line, known, help)

    def unknown_slots(self, project: ir.Project) -> Iterator[Diagnostic]:
        if not project.partial and "slots" not in project.slots:
            yield from self.unknown_fields("slots", project.slots, UNKNOWN_SLOT, "slot")

    def unknown_fields(
        self, variable: str, known: Collection[str], code: Code, kind: str
    ) -> Iterator[Diagnostic]:
        for (owner, field), line in self._fields.items():
            if owner == variable and field not in known:
                yield self._unknown(code, kind, field, line, known)

    def _unknown(
        self,
        code: Code,
        kind: str,
        name: str,
        line: int,
        known: Collection[str],
        help: str | None = None,
    ) -> Diagnostic:
        span, message = self._word(name, line), f"no {kind} is named `{name}`"
        found = unknown_name(code, span, message, name, known, otherwise=help)
        return replace(found, severity="warning")

    def _word(self, name: str, line: int) -> Span:
        """Jinja2's tree has no columns. The word may also occur in the prose around."""
        text, start = self._source.text, self._lines[min(line, len(self._lines)) - 1]
        for found in re.compile(rf"(?<!\w){re.escape(name)}(?!\w)").finditer(text, start):
            opened = max(text.rfind(mark, 0, found.start()) for mark in ("{{", "{%"))
            closed = max(text.rfind(mark, 0, found.start()) for mark in ("}}", "%}"))
            if opened > closed:
                return self._source.at(*found.span())
        return self._line(line)

    def _line(self, number: int) -> Span:
        start = self._lines[min(number, len(self._lines)) - 1]
        line = self._source.text[start:].partition("\n")[0]
        return self._source.at(start + len(line) - len(line.lstrip()), start + len(line.rstrip()))
