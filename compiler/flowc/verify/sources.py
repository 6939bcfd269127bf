"""Which classes of value each writer can put in a slot."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import Any

from flowc import ir
from flowc.explore import conditions, samples
from flowc.facts.answers import Limit
from flowc.ir.guarantees import ARGUMENT
from flowc.ir.shape import Keys, Shape
from flowc.verify.runs import Runs
from flowc.verify.space import Class, Space
from flowc_grammar.conditions import Expression
from flowc_runtime.spec.schema import LIMITS, expected, kind_of
from flowc_runtime.spec.slots import Slot
from flowc_runtime.spec.values import Misfit, coerce, whole

_OPEN_TYPES = {"text": (str,), "float": (int, float), "list": (list,)}


class Sources:
    """The space of some slots, and the masks that a proof draws its values from."""

    def __init__(
        self,
        runs: Runs,
        slots: Collection[str],
        tests: Iterable[Expression],
        arguments: Iterable[tuple[str, Shape]] = (),
    ) -> None:
        self._runs, self._project = runs, (project := runs.project)
        self.slots = [name for name in slots if not name.startswith(ARGUMENT)]
        constants: dict[str, list[Any]] = {name: [] for name in slots}
        for name in self.slots:
            constants[name] += (*project.slots[name].values, self._initial(name))
        for name, value in self._written():
            constants.get(name, []).append(value)
        for name, shape in arguments:
            constants[name] += _stated(shape)
        for (flow, name), limits in runs.answers.at_question.items():
            slot = runs.step((flow, name)).writes[0].text
            constants.get(slot, []).extend(v for it in limits for v in _stated(Shape.of(it.schema)))
        self.space = space = Space(constants, [*tests, *conditions.of_project(project)])
        self.initial = sum(space.of(name, self._initial(name)) for name in self.slots)
        self.null = {name: space.of(name, None) for name in slots}
        self.typed = cache(self._typed)
        self.answers = cache(self._answers)

    def fields(self, slots: Iterable[str]) -> int:
        return sum(self.space.field.get(name, 0) for name in set(slots))

    def _initial(self, name: str) -> Any:
        initial = self._project.slots[name].initial
        return initial or self._project.settings.language if name == "language" else initial

    def _written(self) -> Iterator[tuple[str, Any]]:
        for flow in self._project.flows.values():
            for step in flow.steps.values():
                if isinstance(step, ir.SetSlots):
                    yield from ((slot.text, value) for slot, value, _ in step.assignments)
                if not isinstance(step, ir.CallTool):
                    continue
                for output in step.outputs:
                    if output.slot.text in self.slots and (found := self._field(step, output)):
                        yield from ((output.slot.text, value) for value in _stated(found[0]))

    def _typed(self, name: str) -> int:
        """The values of the slot's own type, which a `collect` step leaves as they are."""
        slot, is_boolean = self._project.slots[name], name in self._runs.booleans.only
        return self.space.where(name, lambda each: is_of_type(slot, each, is_boolean))

    def _answers(self, name: str) -> int:
        """What a user's value becomes. One that does not fit leaves the slot empty."""
        listed = self._project.slots[name].values
        chosen = sum({self.space.of(name, value) for value in listed})
        return (
            chosen if listed and all(map(_is_scalar, listed)) else self.typed(name)
        ) | self.null[name]

    def by_users(self) -> int:
        """What a message may set at any time, by a model's command or by a payload."""
        project, settings = self._project, self._project.settings
        steps = [step for flow in project.flows.values() for step in flow.steps.values()]
        free = {step.slot.text for step in steps if isinstance(step, ir.Collect)}
        free |= settings.payload_slots | settings.model_slots
        mask = 0
        for name in self.slots:
            mappings = project.slots[name].mappings
            if name in free or any(each.type != "from_intent" for each in mappings):
                mask |= self.answers(name)
            for mapping in mappings:
                mask |= self._offered(name, mapping.value)
        for name, value in self._runs.buttons:
            if name in self.slots:
                mask |= self.answers(name) if value is ... else self._offered(name, value)
        return mask

    def _offered(self, name: str, value: Any) -> int:
        slot = self._project.slots[name]
        definition = Slot(slot.type, slot.values, boolean=name in self._runs.booleans.only)
        refusal = self.null[name] if slot.validation else 0
        if slot.validation and (slot.validation.ask or slot.validation.ask_action):
            return self.answers(name)  # a value that is refused is asked for
        try:
            return self.space.of(name, coerce(definition, value)) | refusal
        except Misfit:
            return self.null[name]

    def result(self, step: ir.CallTool, output: ir.ToolOutput, failed: bool) -> int:
        """What a tool's output mapping may store."""
        name, keys = output.slot.text, output.path.keys if output.path else ()
        if keys == ("result", "content"):
            return self.space.where(name, lambda each: isinstance(each.value, str))
        if keys == ("result", "isError"):
            return self.space.of(name, failed)
        if failed or not (found := self._field(step, output)):
            return self.space.field[name]
        shape, is_sure = found
        return self.within(name, shape) | (0 if is_sure else self.null[name])

    def within(self, name: str, shape: Shape) -> int:
        """The classes that have a value which the schema allows."""
        options = [each.reduced for each in shape.alternatives]
        return self.space.where(name, lambda each: any(_allows(it, each) for it in options))

    def accepted(self, name: str, limits: Iterable[Limit]) -> int:
        """What a question lets through, given the tools that its answer is on its way to."""
        mask, slot = self.space.field[name], self._project.slots[name]
        for schema, when in limits:
            shape = Shape.of(schema)
            is_sent_as_it_is = shape.kinds - {"null"} <= slot.holds.kinds
            if not when and is_sent_as_it_is and name not in self._runs.booleans.only:
                mask &= self.within(name, shape) | self.space.field[name] & ~self.typed(name)
        return mask

    def _field(self, step: ir.CallTool, output: ir.ToolOutput) -> tuple[Shape, bool] | None:
        """The schema of what a mapping reads, and whether every result has it."""
        keys: Keys = output.path.keys if output.path else ()
        shape = self._project.lock.result(step.server.text, step.tool.text)
        if shape is None or keys[:2] != ("result", "structuredContent"):
            return None
        is_sure = True
        for key in keys[2:]:
            if isinstance(key, int):
                alternatives = shape.only("array").alternatives
                is_stated = all(it.stated("prefixItems") is None for it in alternatives)
            else:
                is_stated = all(key in it.fields for it in shape.only("object").alternatives)
            is_sure &= shape.kinds == {"object"} and key in shape.required
            if not is_stated or (shape := shape.child(key)) is None:
                return None
        return shape, is_sure


def is_of_type(slot: ir.Slot, each: Class, is_boolean: bool) -> bool:
    """`is_boolean` is for a slot of text that the project tests only as a boolean."""
    if each.value is None:
        return False
    if slot.type == "categorical":
        return each.exact and each.value in slot.values
    if isinstance(each.value, bool):
        return is_boolean or slot.type in ("bool", "any")
    return slot.type == "any" or isinstance(each.value, _OPEN_TYPES.get(slot.type, ()))


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _stated(shape: Shape) -> list[Any]:
    return [v for each in shape.alternatives for v in (*(each.enum or ()), *samples.limits(each))]


def _allows(schema: dict[str, Any], each: Class) -> bool:
    value = each.value
    if each.exact and not isinstance(value, list | dict):
        return expected(schema, value) is None
    kinds, kind = schema.get("type"), kind_of(whole(value))
    if each.is_number:
        has_kind = not kinds or "number" in kinds or ("integer" in kinds and each.whole)
        limits = {word: limit for word, limit in schema.items() if word in LIMITS}
        return has_kind and "enum" not in schema and expected(limits, value) is None
    return (not kinds or kind in kinds) and (kind != "string" or "enum" not in schema)
