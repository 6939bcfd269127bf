"""Tests that do not suit the type of the slot that they test."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from flowc import ir
from flowc.check.wording import declared, kind_in, kind_of, listed_values, same_value_for, spelt
from flowc.diagnostics import Diagnostic, Fix
from flowc.diagnostics.codes import conditions as codes
from flowc.diagnostics.suggest import suggest
from flowc.facts.logic import Literal, is_literal, leaves
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression, ungrouped

Found = Iterator[Diagnostic]


class TypeLints:
    def __init__(self, project: ir.Project) -> None:
        self._project = project
        steps = (step for flow in project.flows.values() for step in flow.steps.values())
        self._collected = {s.slot.text for s in steps if isinstance(s, ir.Collect)}
        self._mistyped: set[str] = set()
        # A value that the YAML itself stores is reported there, not where it is tested.
        self._stored: dict[str, list[Any]] = defaultdict(list)
        for _, step in project.own_steps():
            if isinstance(step, ir.SetSlots):
                for slot, value, _ in step.assignments:
                    self._stored[slot.text].append(value)

    def slot(self, node: Expression) -> ir.Slot | None:
        match ungrouped(node):
            case tree.Name(parts=("slots", str(name))):
                return self._project.slots.get(name)
        return None

    def find(self, source: ir.Text, node: Expression) -> Found:
        """What is wrong with this node itself, leaving out the nodes inside it."""
        match node:
            case tree.Name(parts=("slots", str(name), str(field), *_)):
                yield from self._field(source, node, name, field)
            case tree.Comparison():
                yield from self._comparison(source, node)
            case tree.Contains(container=tree.Set(items=items)):
                for item in items:
                    yield from self._against(source, node.item, item, "==")
            case tree.Contains():
                yield from self._searched(source, node.container, "contains")
                yield from self._sought(source, node)
            case tree.Matches():
                yield from self._searched(source, node.subject, "matches")

    def refusal_as_truth(self, step: ir.Collect) -> Found:
        """An answer of "no" that the step's own branches would take for a yes."""
        slot = self._project.slots.get(step.slot.text)
        if slot is None or slot.type not in ("text", "categorical") or step.validate:
            return
        question = self._project.responses.get(step.ask or "")
        variations = question.variations if question else ()
        offered = [b.payload.text for v in variations for b in v.buttons if b.payload]
        pairs = question.set_by_buttons if question else ()
        offered += (pair.value for pair in pairs if pair.name == slot.name.text)
        answers = (answer for answer in slot.values or offered if isinstance(answer, str))
        refusal = next((a for a in answers if a.lower() in ("no", "false")), None)
        tests = [
            (condition.source, node)
            for condition in step.branches
            if condition.tree
            for node in leaves(condition.tree)
            if any(self.slot(part) is slot for part in tree.walk(node))
        ]
        # Beside a comparison, a bare test is there to see that the slot is set.
        if refusal and tests and all(self.slot(node) for _, node in tests):
            help = "compare it with a value, or give the slot the type `bool`"
            yield _mismatch(*tests[0], slot, f"so even the answer `{refusal}` counts as true", help)

    def _holds_its_type(self, slot: ir.Slot) -> bool:
        """Authors let actions store anything in a `text` slot that nobody is asked for."""
        return slot.type != "text" or slot.name.text in self._collected

    def _field(self, source: ir.Text, node: tree.Name, name: str, field: str) -> Found:
        slot = self._project.slots.get(name)
        if slot and kind_in(slot) and self._holds_its_type(slot):
            help = "a dot reads a key of a mapping, which needs a slot of type `any`"
            yield _mismatch(source, node, slot, f"so it has no field `{field}`", help)

    def _comparison(self, source: ir.Text, node: tree.Comparison) -> Found:
        yield from self._against(source, node.left, node.right, node.operator)
        yield from self._against(source, node.right, node.left, node.operator)
        left, right = self.slot(node.left), self.slot(node.right)
        if left and right and _differ(kind_in(left), kind_in(right)):
            yield codes.MISMATCHED_TYPES.at(
                source.at(node.start, node.end),
                f"`{left.name.text}` holds {kind_in(left)}, and `{right.name.text}` "
                f"holds {kind_in(right)}",
                help="give the two slots the same type",
                notes=(*declared(left), *declared(right)),
            )

    def _against(
        self, source: ir.Text, subject: Expression, other: Expression, operator: str
    ) -> Found:
        """A slot compared with something that is written out."""
        slot, other = self.slot(subject), ungrouped(other)
        if slot is None:
            return
        name = slot.name.text
        ready = (slot.initial, *slot.values, *self._stored[name])
        if isinstance(other, tree.Set):
            written = source.text[other.start : other.end]
            yield codes.MISMATCHED_TYPES.at(
                source.at(other.start, other.end),
                "this is a set, and no slot holds one",
                help=f"to test for one of its values, write `{written} contains slots.{name}`",
            )
        elif isinstance(other, tree.Empty) and slot.type in ("bool", "float") and "" not in ready:
            help = "to test for an unset slot, compare it with `null`"
            yield _mismatch(source, other, slot, "so it is never `empty`, even when unset", help)
        elif is_literal(other) and other.value is not None and other.value not in ready:
            equality = operator in ("==", "!=")
            if _differ(kind_in(slot), kind_of(other.value)):
                yield from self._wrong_type(source, slot, other, equality)
            elif slot.values and equality:
                yield _outside_the_list(source, slot, other)

    def _wrong_type(self, source: ir.Text, slot: ir.Slot, node: Literal, equality: bool) -> Found:
        name, value, fix = slot.name.text, node.value, None
        meant = same_value_for(slot, value)
        help = listed_values(slot) if slot.values else "change the value or the type"
        retype = f"give `{name}` the type `{'bool' if isinstance(value, bool) else 'float'}`"
        if not self._holds_its_type(slot):
            # Actions fill it, so the declared type is what is wrong: say that once.
            if name in self._mistyped:
                return
            self._mistyped.add(name)
            help = f"if that is what gets stored in it, {retype}"
        elif slot.type == "text" and (isinstance(value, bool) or not equality):
            help = retype
        elif meant is not None and (equality or not isinstance(meant, str)):
            written = literal(meant, source)
            help, fix = f"did you mean `{written}`?", replacing(source, node, written)
        elif str(value).lower() in ("null", "none"):
            help = "to test for an unset slot, write `null` without quotes"
        yield codes.MISMATCHED_TYPES.at(
            source.at(node.start, node.end),
            f"this is {kind_of(value)}, and `{name}` holds {kind_in(slot)}",
            help=help,
            notes=declared(slot),
            fix=fix,
        )

    def _searched(self, source: ir.Text, node: Expression, operator: str) -> Found:
        slot = self.slot(node)
        searchable = (None, kind_of(""), *([kind_of([])] if operator == "contains" else []))
        if slot and kind_in(slot) not in searchable:
            help = "use a comparison, or give the slot the type `text`"
            yield _mismatch(source, node, slot, f"so `{operator}` is never true", help)

    def _sought(self, source: ir.Text, node: tree.Contains) -> Found:
        """Only text is ever found in text."""
        slot, other = self.slot(node.container), self.slot(node.item)
        if slot is None or kind_in(slot) != kind_of("") or not self._holds_its_type(slot):
            return
        kind = kind_in(other) if other else None
        if is_literal(node.item):
            kind = kind_of(node.item.value)
        if _differ(kind, kind_in(slot)):
            help = "look for text, in quotes"
            yield _mismatch(source, node.item, slot, f"so it never contains {kind}", help)


def _mismatch(
    source: ir.Text, node: Expression, slot: ir.Slot, effect: str, help: str
) -> Diagnostic:
    return codes.MISMATCHED_TYPES.at(
        source.at(node.start, node.end),
        f"`{slot.name.text}` holds {kind_in(slot) or 'text'}, {effect}",
        help=help,
        notes=declared(slot),
    )


def _outside_the_list(source: ir.Text, slot: ir.Slot, node: Literal) -> Diagnostic:
    help, fix = listed_values(slot), None
    texts = [value for value in slot.values if isinstance(value, str)]
    if isinstance(node.value, str) and (near := suggest(node.value, texts)):
        help = f"did you mean `{near.name}`?"
        if near.confident:
            fix = replacing(source, node, literal(near.name, source))
    return codes.IMPOSSIBLE_VALUE.at(
        source.at(node.start, node.end),
        f"`{spelt(node.value)}` is not one of the values of `{slot.name.text}`",
        help=help,
        notes=declared(slot),
        fix=fix,
    )


def _differ(kind: str | None, other: str | None) -> bool:
    """Booleans and numbers do compare: `true` is 1."""
    both = {kind, other}
    return None not in both and len(both) == 2 and both != {kind_of(True), kind_of(1)}


def literal(value: Any, source: ir.Text) -> str:
    """A value as this condition can write it, given the quotes that YAML has around it."""
    quote = "'" if source.style == '"' or '"' in spelt(value) else '"'
    return f"{quote}{value}{quote}" if isinstance(value, str) else spelt(value)


def replacing(source: ir.Text, node: tree.Node, text: str, safe: bool = False) -> Fix | None:
    """A fix that replaces `node`; None if YAML would need the new text escaped."""
    span, old = source.at(node.start, node.end), source.text[node.start : node.end]
    if not span.fits(old):
        return None
    if source.style in ("'", '"'):
        clashes = source.style in text or "\\" in text
    else:
        opens_quote = node.start == 0 and text.startswith(("'", '"'))
        clashes = not source.style and (opens_quote or ": " in text or " #" in text)
    return None if clashes else Fix(span, text, safe)
