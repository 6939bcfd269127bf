"""Common mistakes inside one condition: bare words, stray values, missing brackets."""

import re
from collections.abc import Iterator

from flowc import ir
from flowc.check.conditions.backtracking import ambiguous_text
from flowc.check.conditions.types import TypeLints, literal, replacing
from flowc.check.wording import same_value_for
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes import conditions as codes
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of
from flowc.facts.logic import is_literal
from flowc_grammar import Template, Text
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression

Fields = frozenset[str]  # of `context`, where the condition is
Found = Iterator[Diagnostic]

# `/^a+$/` or `/yes/i`, as JavaScript writes them. `/api/` may well mean its slashes.
_SLASHED = re.compile(r"/(\^.*|.*\$)/i?|/(.+)/i")
_OF_THE_MESSAGE = ("intent", "entities", "latest_message")


class Lints:
    def __init__(self, project: ir.Project) -> None:
        self._slots = project.slots
        self.types = TypeLints(project)

    def find(self, condition: ir.Condition, fields: Fields) -> Found:
        if condition.tree is None:
            return
        source, bracketed_to = condition.source, 0
        compared = dict(self._compared_with_slots(condition.tree))
        for node in tree.walk(condition.tree):
            match node:
                case tree.Name():
                    yield from self._name(source, node, fields, compared.get(node))
                case tree.String():
                    yield from in_template(source, node.value, fields)
                case tree.Logical():
                    yield from _stray_values(source, node)
                    # The fix for an outer run covers those within it.
                    if isinstance(node.operands[-1], tree.Logical) and node.end != bracketed_to:
                        bracketed_to = node.end
                        yield _mixed(source, node)
                case tree.Matches():
                    yield from _slashed(source, node.pattern)
                    yield from _slow(source, node.pattern)
            yield from self.types.find(source, node)

    def _compared_with_slots(self, root: Expression) -> Iterator[tuple[Expression, ir.Slot]]:
        for node in tree.walk(root):
            pairs: list[tuple[Expression, Expression]] = []
            match node:
                case tree.Comparison():
                    pairs = [(node.left, node.right), (node.right, node.left)]
                case tree.Contains(container=tree.Set(items=items)):
                    pairs = [(item, node.item) for item in items]
            yield from ((one, slot) for one, other in pairs if (slot := self.types.slot(other)))

    def _name(
        self, source: ir.Text, node: tree.Name, fields: Fields, beside: ir.Slot | None
    ) -> Found:
        for part in node.parts:
            yield from in_template(source, part, fields)
        first, *rest = node.parts
        if first == "context" and rest and isinstance(rest[0], str):
            yield from _context_field(source, node.start, rest[0], fields)
        if (first in ("slots", "context") and rest) or not isinstance(first, str):
            return
        word, span = source.text[node.start : node.end], source.at(node.start, node.end)
        code = codes.BARE_WORD
        message = f"`{word}` is undefined: it is neither in quotes nor a slot"
        value = same_value_for(beside, word) if beside and beside.type != "text" else None
        if word in ("slots", "context") and word not in self._slots:
            help = f"name one of its fields: `{word}.name`"
            yield code.at(span, f"`{word}` alone tests nothing", help=help)
            return
        if first in _OF_THE_MESSAGE and first not in self._slots and beside is None:
            help = "conditions read slots and `context`: map the intent or entity to a slot"
            yield code.at(span, f"a condition cannot read the message's `{first}`", help=help)
            return
        if value is not None:
            meant = literal(value, source)
        elif word.lower() == "none" and word not in self._slots:
            code, meant = codes.NONE_IS_NOT_NULL, "null"
            message = f"`{word}` is an undefined name here, not the value of an unset slot"
        elif first in self._slots:
            code, meant = codes.MISSING_SLOTS_PREFIX, f"slots.{word}"
            message = f"without `slots.` before it, `{first}` is undefined"
        else:
            meant = self._meant_by(word, fields, source)
        fix = replacing(source, node, meant)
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
        return literal(word, source)


def in_template(source: ir.Text, text: Text, fields: Fields) -> Found:
    for found in text.placeholders if isinstance(text, Template) else ():
        yield from _context_field(source, found.start, found.path[0], fields)


def _context_field(source: ir.Text, after: int, field: str, fields: Fields) -> Found:
    if field not in fields:
        start = source.text.index(f"context.{field}", after) + len("context.")
        yield unknown_name(
            codes.UNKNOWN_CONTEXT_FIELD,
            source.at(start, start + len(field)),
            f"`context` has no field `{field}` here",
            field,
            fields,
            otherwise=f"it has {some_of(sorted(fields), 30)}",
        )


def _stray_values(source: ir.Text, node: tree.Logical) -> Found:
    """`slots.x = "a" or "b"`, of which only the first stray value is reported."""
    for operand in node.operands:
        if is_literal(operand) and not isinstance(operand, tree.Constant):
            yield codes.CONSTANT_CONDITION.at(
                source.at(operand.start, operand.end),
                f"beside `{node.operator}` this is a test of its own, and is always "
                f"{'true' if operand.value else 'false'}",
                help='compare it too, or list the values: `{"a" "b"} contains slots.x`',
            )
            return


def _slow(source: ir.Text, pattern: tree.String) -> Found:
    if isinstance(pattern.value, str) and (character := ambiguous_text(pattern.value)):
        yield codes.SLOW_REGEX.at(
            source.at(pattern.start, pattern.end),
            f"a repetition here can match the same text in two ways, at {character!r}",
            help="make the separator required: `[a-z]+(-[a-z]+)*`, not `([a-z]+-?)+`",
        )


def _slashed(source: ir.Text, pattern: tree.String) -> Found:
    if isinstance(pattern.value, str) and (found := _SLASHED.fullmatch(pattern.value)):
        meant = "(?i)" * pattern.value.endswith("i") + (found[1] or found[2])
        yield codes.INVALID_REGEX.at(
            source.at(pattern.start, pattern.end),
            "these slashes are part of the pattern, so the text must hold them too",
            help=f"did you mean `{meant}`?",
            severity="warning",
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
        fix=replacing(source, node, grouped, safe=True),
    )
