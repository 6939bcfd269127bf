"""Conditions that parse, but do not mean what their author thinks."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from flowc import ir
from flowc.check.conditions.lints import Lints, in_template
from flowc.check.patterns import ALL_FIELDS, FRAME_FIELDS, PATTERN_CONTEXT
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes.conditions import CONSTANT_CONDITION, SHADOWED_BRANCH
from flowc.facts.logic import can_hold, only_outcome, structure, subjects
from flowc_grammar import conditions as tree

_LOOK_BACK = 16  # earlier branches weighed together, so that a long list stays linear


def check(project: ir.Project) -> Iterator[Diagnostic]:
    lints = Lints(project)

    def in_order(
        conditions: Sequence[ir.Condition], fields: frozenset[str]
    ) -> Iterator[Diagnostic]:
        sound = []
        for condition in conditions:
            found = list(lints.find(condition, fields)) or list(_constant(condition))
            yield from found
            if not found:
                sound.append(condition)
        if len(sound) > 1:
            yield from _shadowed(sound)

    for flow in project.own_flows():
        fields = _context_fields(flow)
        if isinstance(flow.guard, ir.Condition):
            yield from in_order([flow.guard], ALL_FIELDS)
        for step in flow.steps.values():
            yield from in_order(step.branches, fields)
            if isinstance(step, ir.Collect):
                yield from in_order([r.condition for r in step.rejections], ALL_FIELDS)
                yield from lints.types.refusal_as_truth(step)
            elif isinstance(step, ir.CallAgent):
                for condition in step.exit_if:  # the agent checks see if they can hold
                    yield from lints.find(condition, fields)
            elif isinstance(step, ir.RunComputed):
                yield from in_template(step.source, step.template, fields)
    for slot in project.slots.values():
        if slot.validation:
            rejections = slot.validation.rejections
            yield from in_order([r.condition for r in rejections], ALL_FIELDS)
    for response in project.responses.values():
        for variation in () if response.is_default else response.variations:
            if variation.condition:
                yield from in_order([variation.condition], ALL_FIELDS)


def _context_fields(flow: ir.Flow) -> frozenset[str]:
    return FRAME_FIELDS.union(PATTERN_CONTEXT.get(flow.id.text, ()))


def _constant(condition: ir.Condition) -> Iterator[Diagnostic]:
    node = condition.tree
    if node is None or isinstance(node, tree.Constant):  # `if: false` is deliberate
        return
    if (value := only_outcome(node)) is None:
        return
    outcome = "always true" if value else "never true"
    help = "check its operators, and that each side of `and` or `or` is a whole test"
    if isinstance(node, tree.String):
        help = "this is one piece of text: remove the inner quotes"
    elif any(isinstance(part, tree.Undefined) for part in tree.walk(node)):
        help = "an unset slot is `null`, not `undefined`"
    yield CONSTANT_CONDITION.at(
        condition.source.span, f"this is {outcome}, whatever the slots hold", help=help
    )


def _shadowed(conditions: Sequence[ir.Condition]) -> Iterator[Diagnostic]:
    first_alike: dict[Hashable, ir.Condition] = {}
    testing: dict[Hashable, list[ir.Condition]] = defaultdict(list)
    always: list[ir.Condition] = []
    for condition in conditions:
        if isinstance(node := condition.tree, tree.Constant) and node.value:
            always.append(condition)
        if node is None or isinstance(node, tree.Constant):
            continue
        related = {
            earlier.source.span: earlier
            for subject in subjects(node)
            for earlier in testing[subject][-_LOOK_BACK:]
        }
        causes = always[:1] or [related[span] for span in sorted(related)]
        if (twin := first_alike.setdefault(structure(node), condition)) is not condition:
            causes = [twin]
        if causes and _covered(node, causes):
            causes = [c for c in causes if _covered(node, [c])][:1] or causes
            yield SHADOWED_BRANCH.at(
                condition.source.span,
                "whenever this holds, an earlier condition has already been taken",
                help="move it above that one, or remove it",
                notes=tuple(Note(c.source.span, "tried first") for c in causes[:3]),
            )
        for subject in subjects(node):
            testing[subject].append(condition)


def _covered(node: tree.Expression, earlier: Sequence[ir.Condition]) -> bool:
    return not can_hold([node], [c.tree for c in earlier if c.tree])
