"""Every place at which a step reads a slot: in conditions, responses and mappings."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from flowc import ir
from flowc.diagnostics import Note, Span
from flowc.facts.paths import Origin, Path, State, Tested, Value, is_possible, narrow
from flowc.facts.results import RESULT, data_of
from flowc.facts.slots import SlotFacts
from flowc.facts.values import NULL, Content, at_path, path_of
from flowc.ir.shape import NUMBERS, Keys
from flowc_grammar import conditions as tree
from flowc_runtime.spec import placeholders

_TEXT = frozenset({"string"})


class Use(NamedTuple):
    """A slot, or a path inside it, where it is written."""

    slot: str
    keys: Keys
    span: Span
    verb: str  # "tests" or "reads"; or, counting on a value, "shows", "needs" or "goes through"
    tests: tuple[Tested, ...] = ()  # what has held, inside the step, when it is read
    any_item: bool = False  # an index in `keys` stands for the items of a loop
    compared: tuple[tuple[object, Span], ...] = ()  # the literals that it is tested to equal
    in_jinja: bool = False
    operand: "Operand | None" = None


class Operand(NamedTuple):
    """A test that is false for all but some JSON types."""

    test: str  # as a message puts it
    kinds: frozenset[str]


class Read(NamedTuple):
    use: Use
    state: State  # of the slot, there
    reader: str  # "this condition", "`utter_total`"
    span: Span  # in the flow: the use itself, or else the step that sends its response

    def cases(self) -> Iterator[tuple[Content, Value, Path]]:
        """What may be found at the path, each with the slot's value that has it."""
        slot, keys = self.use.slot, self.use.keys
        for value, path in self.state.items():
            for case, choices in at_path(value.content, keys, {}, any_item=self.use.any_item):
                if not keys or is_possible(slot, value.content, path.facts, path.facts, choices):
                    yield case, value, path

    def notes(self, message: str) -> tuple[Note, ...]:
        return () if self.span == self.use.span else (Note(self.use.span, message),)


@lru_cache(maxsize=1)
def is_sound(project: ir.Project) -> bool:
    """Whether every flow could be read. What is in error may set, keep or guard a slot."""
    steps = [step for _, step in project.own_steps()]
    guards = (flow.guard for flow in project.own_flows() if isinstance(flow.guard, ir.Condition))
    tests = (*guards, *(condition for step in steps for condition in step.branches))
    if any(c.tree is None or any(s.text not in project.slots for s in c.slots) for c in tests):
        return False
    persisted = (slot for flow in project.own_flows() for slot in flow.persisted_slots)
    if any(slot.text not in project.slots for slot in persisted):
        return False
    entered = (step.flow.text for step in steps if isinstance(step, ir.CallFlow | ir.Link))
    broken = project.partial or any(flow.broken for flow in project.flows.values())
    return not broken and all(name in project.flows for name in entered)


def reads_in(project: ir.Project, facts: SlotFacts, flow: ir.Flow) -> Iterator[Read]:
    if isinstance(flow.guard, ir.Condition):
        for use in _in_condition(flow.guard):
            if use.slot in project.slots:
                yield Read(use, facts.at_start(flow, use.slot), "this condition", use.span)
    for step in flow.steps.values():
        yield from _reads_at(project, facts, (flow.id.text, step.name), step)


def _reads_at(
    project: ir.Project, facts: SlotFacts, place: ir.Place, step: ir.Step
) -> Iterator[Read]:
    """Leaves out the user's own answers where they are read whole: nothing can be amiss."""
    answered = step.slot.text if isinstance(step, ir.Collect) else None
    for use, reader, span, is_early in _in_step(project, step):
        if use.slot == RESULT and isinstance(step, ir.CallTool):
            state = {Value(content): Path() for content in data_of(project, step)}
        elif use.slot not in project.slots:
            continue
        elif use.slot != answered:
            is_as_before = is_early or (answered and not facts.writers.hidden(place))
            if is_as_before and not use.keys and facts.is_answered(place, use.slot):
                continue
            state = (facts.before if is_early else facts.after)(place, use.slot)
        elif span == step.head:  # the question, which is asked only while it is null
            state = {Value(NULL, Origin("code", *place, step.head)): Path()}
        else:
            continue
        for test in use.tests:
            state = narrow(state, use.slot, test)
        yield Read(use, state, reader, span or use.span)
    for use in _of_others(step.branches, answered):
        if use.slot in project.slots:
            yield Read(use, facts.after(place, use.slot), "this condition", use.span)


def _of_others(conditions: Iterable[ir.Condition], answered: str | None) -> Iterator[Use]:
    """The uses of every slot but the one that the step asks for."""
    for condition in conditions:
        if any(slot.text != answered for slot in condition.slots):
            yield from (use for use in _in_condition(condition) if use.slot != answered)


def _in_step(project: ir.Project, step: ir.Step) -> Iterator[tuple[Use, str, Span | None, bool]]:
    """Each use, who reads it, the step that sends it, and whether before the step acts."""

    def sending(
        name: str, span: Span, *held: tree.Expression
    ) -> Iterator[tuple[Use, str, Span, bool]]:
        for use in _in_response(project, name):
            tests = (Tested.of(condition, True) for condition in held)
            yield use._replace(tests=(*tests, *use.tests)), f"`{name}`", span, not step.waits

    if isinstance(step, ir.Say):
        yield from sending(step.response.text, step.head)
    elif isinstance(step, ir.Collect):
        yield from sending(step.ask or "", step.head)
        for condition, response in step.rejections:
            uses = _of_others([condition], step.slot.text)
            yield from ((use, "this condition", None, False) for use in uses)
            if condition.tree:
                yield from sending(*response, condition.tree)
    elif isinstance(step, ir.CallTool):
        tool = project.lock.tool(step.server.text, step.tool.text)
        for param, slot in step.inputs:
            if tool and param.text in tool.parameters.required:
                yield Use(slot.text, (), slot.span, "needs"), f"`{step.tool.text}`", None, True
        for output in step.outputs:
            if output.source.jinja:
                uses = _in_jinja(output.source, is_mapping=True)
                yield from ((use, "this mapping", None, True) for use in uses)


def _in_condition(condition: ir.Condition) -> Iterator[Use]:
    source, compared = condition.source, dict[tree.Expression, list[tuple[object, Span]]]()
    operands: dict[tree.Expression, Operand] = {}
    for node in tree.walk(condition.tree) if condition.tree else ():
        pairs: Iterable[tuple[tree.Expression, tree.Expression]] = ()
        match node:
            case tree.Comparison(operator="==" | "!=", left=left, right=right):
                pairs = (left, right), (right, left)
            case tree.Contains(container=tree.Set(items=items)):
                pairs = ((node.item, item) for item in items)
            case tree.Comparison(left=left, right=tree.Number()):
                operands[left] = Operand(f"`{node.operator}` a number", NUMBERS | {"boolean"})
            case tree.Comparison(left=left, right=tree.String()):
                operands[left] = Operand(f"`{node.operator}` a text", _TEXT)
            case tree.Contains():
                operands[node.container] = Operand("`contains`", _TEXT | {"array", "object"})
            case tree.Matches():
                operands[node.subject] = Operand("`matches`", _TEXT)
            case tree.Name() if path := path_of(node):
                last = str(path[1][-1] if path[1] else path[0])
                span = source.at(node.end - len(last), node.end)
                literals = tuple(compared.get(node, ()))
                yield Use(*path, span, "tests", compared=literals, operand=operands.get(node))
        for name, other in pairs:
            literal = tree.ungrouped(other)
            if isinstance(value := getattr(literal, "value", None), str | int | float):
                span = source.at(literal.start, literal.end)
                compared.setdefault(tree.ungrouped(name), []).append((value, span))


def _in_response(project: ir.Project, name: str) -> Iterator[Use]:
    response = project.responses.get(name)
    variations = response.variations if response and not response.is_default else ()
    for variation in variations:
        is_conditional = variation.condition or variation.equals
        if (
            not (texts := [text for text in variation.texts if "{" in text.text])
            and not is_conditional
        ):
            continue
        if variation.condition:
            yield from _in_condition(variation.condition)
        for slot, value, span in variation.equals:
            compared = ((value, span),) if isinstance(value, str) else ()
            yield Use(slot.text, (), slot.span, "tests", compared=compared)
        if test := variation.test:
            tests = [Tested.of(test, True)]
        else:  # it is chosen only where no conditional one is
            rivals = (v.test for v in variations if v.channel == variation.channel)
            tests = [Tested.of(rival, False) for rival in rivals if rival]
        for text in texts:
            uses = _in_jinja(text, is_mapping=False) if text.jinja else _placeholders(text)
            yield from (use._replace(tests=(*tests, *use.tests)) for use in uses)


def _placeholders(text: ir.Text) -> Iterator[Use]:
    for name in dict.fromkeys(placeholders.split(text.text)[1::2]):
        start = text.text.find(f"{{{name}}}") + 1
        yield Use(name, (), text.at(start, start + len(name)), "shows")


def _in_jinja(source: ir.Text, is_mapping: bool) -> Iterator[Use]:
    from flowc.check.flows.jinja_reads import JinjaReads

    for slot, keys, verb, tests, any_item, literals in JinjaReads(source, is_mapping).found:
        span = source.last_key((slot, *keys)[-2:])
        if span == source.span:
            span = source.word(str((slot, *keys)[-1]))
        compared = tuple((literal, source.word(str(literal))) for literal in literals)
        yield Use(slot, keys, span, verb, tests, any_item, compared, in_jinja=True)
