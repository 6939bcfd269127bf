"""The traps inside one condition: bare words, mismatched types, missing brackets."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from flowc import ir
from flowc.check.logic import Literal, is_literal
from flowc.check.slot_types import kind_in, kind_of, listed_values, same_value_for, spelt
from flowc.codes import conditions as codes
from flowc.diagnostics import Diagnostic, Fix, Note
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc_grammar import Template, Text
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression, ungrouped

Fields = frozenset[str]  # of `context`, where the condition is
Found = Iterator[Diagnostic]


class Traps:
    def __init__(self, project: ir.Project) -> None:
        self._slots = project.slots
        self._collected = {s for flow in project.flows.values() for s in flow.collects}
        self._mistyped: set[str] = set()
        # A value that the YAML itself stores is reported there, not where it is tested.
        self._stored: dict[str, list[Any]] = defaultdict(list)
        for _, step in project.own_steps():
            if isinstance(step, ir.SetSlots):
                for slot, value, _ in step.assignments:
                    self._stored[slot.text].append(value)

    def find(self, condition: ir.Condition, fields: Fields) -> Found:
        if condition.tree is None:
            return
        source, bracketed_to = condition.source, 0
        for node in tree.walk(condition.tree):
            match node:
                case tree.Name():
                    yield from self._name(source, node, fields)
                case tree.String():
                    yield from self.in_template(source, node.value, fields)
                case tree.Logical(operands=(*_, tree.Logical())):
                    if node.end != bracketed_to:  # else the outer run's fix covers it
                        bracketed_to = node.end
                        yield _mixed(source, node)
                case tree.Comparison():
                    yield from self._comparison(source, node)
                case tree.Contains(container=tree.Set(items=items)):
                    for item in items:
                        yield from self._against(source, node.item, item, "==")
                case tree.Contains():
                    yield from self._searched(source, node.container, "contains")
                case tree.Matches():
                    yield from self._searched(source, node.subject, "matches")

    def in_template(self, source: ir.Text, text: Text, fields: Fields) -> Found:
        for found in text.placeholders if isinstance(text, Template) else ():
            yield from _context_field(source, found.start, found.path[0], fields)

    def _name(self, source: ir.Text, node: tree.Name, fields: Fields) -> Found:
        for part in node.parts:
            yield from self.in_template(source, part, fields)
        first, *rest = node.parts
        if first == "context" and rest and isinstance(rest[0], str):
            yield from _context_field(source, node.start, rest[0], fields)
        if first in ("slots", "context") or not isinstance(first, str):
            return
        word, span = source.text[node.start : node.end], source.at(node.start, node.end)
        if word.lower() == "none" and word not in self._slots:
            code, meant = codes.NONE_IS_NOT_NULL, "null"
            message = f"`{word}` is an undefined name here, not the value of an unset slot"
        elif first in self._slots:
            code, meant = codes.MISSING_SLOTS_PREFIX, f"slots.{word}"
            message = f"without `slots.` before it, `{first}` is undefined"
        else:
            code, meant = codes.BARE_WORD, self._meant_by(word, fields, source)
            message = f"`{word}` is undefined: it is neither in quotes nor a slot"
        fix = _fix(source, node, meant)
        yield code.at(span, message, help=f"did you mean `{meant}`?", fix=fix)

    def _meant_by(self, word: str, fields: Fields, source: ir.Text) -> str:
        first, dot, rest = word.partition(".")
        if dot and (namespace := suggest(first, ("slots", "context"))):
            return f"{namespace.name}.{rest}"
        if word in fields:
            return f"context.{word}"
        near = suggest(word, ("true", "false", "null", *self._slots))
        if near and near.confident:
            return f"slots.{near.name}" if near.name in self._slots else near.name
        return _literal(word, source)

    def _slot(self, node: Expression) -> ir.Slot | None:
        match ungrouped(node):
            case tree.Name(parts=("slots", str(name))):
                return self._slots.get(name)
        return None

    def _comparison(self, source: ir.Text, node: tree.Comparison) -> Found:
        yield from self._against(source, node.left, node.right, node.operator)
        yield from self._against(source, node.right, node.left, node.operator)
        left, right = self._slot(node.left), self._slot(node.right)
        if left and right and _differ(kind_in(left), kind_in(right)):
            yield codes.MISMATCHED_TYPES.at(
                source.at(node.start, node.end),
                f"`{left.name.text}` holds {kind_in(left)}, and `{right.name.text}` "
                f"holds {kind_in(right)}",
                help="give the two slots the same type",
                notes=(*_declared(left), *_declared(right)),
            )

    def _against(
        self, source: ir.Text, subject: Expression, other: Expression, operator: str
    ) -> Found:
        """A slot compared with a literal."""
        slot, other = self._slot(subject), ungrouped(other)
        if slot is None or not is_literal(other):
            return
        name, value = slot.name.text, other.value
        if value is None or value in (slot.initial, *slot.values, *self._stored[name]):
            return
        equality = operator in ("==", "!=")
        if _differ(kind_in(slot), kind_of(value)):
            yield from self._wrong_type(source, slot, other, equality)
        elif slot.values and equality:
            yield _outside_the_list(source, slot, other)

    def _wrong_type(
        self, source: ir.Text, slot: ir.Slot, literal: Literal, equality: bool
    ) -> Found:
        name, value, fix = slot.name.text, literal.value, None
        meant = same_value_for(slot, value)
        help = listed_values(slot) if slot.values else "change the value or the type"
        retype = f"give `{name}` the type `{'bool' if isinstance(value, bool) else 'float'}`"
        if slot.type == "text" and name not in self._collected:
            # An action may well store such values. Then the one mistake is the type.
            if name in self._mistyped:
                return
            self._mistyped.add(name)
            help = f"if that is what gets stored in it, {retype}"
        elif slot.type == "text" and (isinstance(value, bool) or not equality):
            help = retype
        elif meant is not None and (equality or not isinstance(meant, str)):
            written = _literal(meant, source)
            help, fix = f"did you mean `{written}`?", _fix(source, literal, written)
        elif str(value).lower() in ("null", "none"):
            help = "to test for an unset slot, write `null` without quotes"
        yield codes.MISMATCHED_TYPES.at(
            source.at(literal.start, literal.end),
            f"this is {kind_of(value)}, and `{name}` holds {kind_in(slot)}",
            help=help,
            notes=_declared(slot),
            fix=fix,
        )

    def _searched(self, source: ir.Text, node: Expression, operator: str) -> Found:
        slot = self._slot(node)
        unfit = ("bool", "float", "list") if operator == "matches" else ("bool", "float")
        if slot and slot.type in unfit:
            yield codes.MISMATCHED_TYPES.at(
                source.at(node.start, node.end),
                f"`{slot.name.text}` holds {kind_in(slot)}, so `{operator}` is never true",
                help="use a comparison, or give the slot the type `text`",
                notes=_declared(slot),
            )


def _outside_the_list(source: ir.Text, slot: ir.Slot, literal: Literal) -> Diagnostic:
    help, fix = listed_values(slot), None
    if near := suggest(spelt(literal.value), map(spelt, slot.values)):
        help = f"did you mean `{near.name}`?"
        if near.confident and isinstance(literal, tree.String):
            fix = _fix(source, literal, _literal(near.name, source))
    return codes.IMPOSSIBLE_VALUE.at(
        source.at(literal.start, literal.end),
        f"`{spelt(literal.value)}` is not one of the values of `{slot.name.text}`",
        help=help,
        notes=_declared(slot),
        fix=fix,
    )


def _context_field(source: ir.Text, after: int, field: str, fields: Fields) -> Found:
    if field not in fields:
        start = source.text.index(f"context.{field}", after) + len("context.")
        yield unknown_name(
            codes.UNKNOWN_CONTEXT_FIELD,
            source.at(start, start + len(field)),
            f"`context` has no field `{field}` here",
            field,
            fields,
            otherwise="it has " + ", ".join(f"`{name}`" for name in sorted(fields)),
        )


def _mixed(source: ir.Text, node: tree.Logical) -> Diagnostic:
    text, run, openings = source.text, node, [node.start]
    while isinstance(last := run.operands[-1], tree.Logical):
        openings.append(last.start)
        run = last
    pieces = (text[a:b] for a, b in zip(openings, [*openings[1:], node.end], strict=True))
    grouped = "(".join(pieces) + ")" * (len(openings) - 1)
    return codes.MIXED_AND_OR.at(
        source.at(node.start, node.end),
        f"this means `{' '.join(grouped.split())}`",
        help="add brackets to say so, or to group it another way",
        fix=_fix(source, node, grouped, safe=True),
    )


def _differ(kind: str | None, other: str | None) -> bool:
    """Booleans and numbers do compare: `true` is 1."""
    both = {kind, other}
    return None not in both and len(both) == 2 and both != {kind_of(True), kind_of(1)}


def _declared(slot: ir.Slot) -> tuple[Note, ...]:
    return () if slot.is_default else (Note(slot.name.span, "declared here"),)


def _literal(value: Any, source: ir.Text) -> str:
    quote = "'" if source.style == '"' or '"' in spelt(value) else '"'
    return f"{quote}{value}{quote}" if isinstance(value, str) else spelt(value)


def _fix(source: ir.Text, node: tree.Node, text: str, safe: bool = False) -> Fix | None:
    """Replaces a node, where YAML would take the new text just as it stands."""
    span, old = source.at(node.start, node.end), source.text[node.start : node.end]
    if span.line != span.end_line or span.end_column - span.column != len(old):
        return None
    if source.style in ("'", '"'):
        clashes = source.style in text or "\\" in text
    else:
        opens_quote = node.start == 0 and text.startswith(("'", '"'))
        clashes = not source.style and (opens_quote or ": " in text or " #" in text)
    return None if clashes else Fix(span, text, safe)
