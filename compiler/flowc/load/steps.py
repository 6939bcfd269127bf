"""The steps of a flow, and the branches between them."""

from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from flowc.diagnostics import Span
from flowc.diagnostics.codes.loading import INVALID_STEP
from flowc.load.fields import SCALAR, Flag, Str, Strs, invalid, list_of, read_by, ref
from flowc.load.model import Items, Model, Written
from flowc.load.nodes import Mapping, Node, Sequence, Text, mapping_at, plain
from flowc.load.reading import Reading, Unusable
from flowc.load.step_shapes import apart, first_key, is_branch, is_else, kinds, unusual, usual_step

_BRANCH_FORM = """put the branches under the `next` of a step:
  - noop: true
    next:
      - if: ...
        then: ...
      - else: ..."""


class Branches(NamedTuple):
    """A `next` that chooses. Any `else` is the last."""

    branches: "list[Branch]"


class Assignment(NamedTuple):
    slot: Text
    value: Any  # plain data
    span: Span  # of the value


def _read_steps(node: Node, reading: Reading) -> "list[Step]":
    if not isinstance(node, Sequence):
        raise reading.wrong_shape(node, "a list of steps", help=_dashes(node))
    if not node:
        raise invalid(node, "this list needs at least one step", reading)
    steps: list[Step] = []
    for before, item in zip([None, *node], node, strict=False):
        if not is_branch(item):
            steps.append(_read_step(item, reading))
            continue
        if not is_branch(before):  # a run of branches is one mistake
            key = first_key(item)
            message = f"`{key}` cannot start a step"
            reading.report(INVALID_STEP.at(key.span, message, help=_BRANCH_FORM))
        steps.append(_broken_step(item, reading))
    return steps


def _read_target(node: Node, reading: Reading) -> "Text | list[Step]":
    if isinstance(node, Mapping):
        wanted = "a step's id, `END` or a list"
        raise reading.wrong_shape(node, wanted, help=_dashes(node))
    return node if isinstance(node, Text) else _read_steps(node, reading)


def _read_next(node: Node, reading: Reading) -> "Text | list[Step] | Branches":
    if not isinstance(node, Sequence) or not any(map(is_branch, node)):
        return _read_target(node, reading)
    if kinds(node[0]):
        return _read_steps(node, reading)
    branches = [branch for item in node for branch in _read_branches(item, reading)]
    otherwise = [branch for branch in branches if isinstance(branch, Else)]
    for extra in otherwise[1:]:
        reading.report(INVALID_STEP.at(extra.at_key("else"), "there is an `else` already"))
    return Branches([b for b in branches if isinstance(b, If)] + [*otherwise])


def _read_assignments(node: Node, reading: Reading) -> list[Assignment]:
    if isinstance(node, Mapping):
        unusual(node, "`set_slots` should be a list: start each slot with `- `", reading)
    assignments = []
    for item in node if isinstance(node, Sequence) else [node]:
        if not isinstance(item, Mapping):
            reading.hide(node)
            raise reading.wrong_shape(item, "`slot: value`")
        assignments += [Assignment(k, plain(item[k]), item[k].span) for k in item.names()]
    return assignments


_STEPS = list_of(ref("Step"))
_TARGET = read_by(_read_target, {"anyOf": [SCALAR, _STEPS]})
_NEXT = read_by(_read_next, {"anyOf": [SCALAR, _STEPS, list_of(ref("Branch"))]})


class Step(Model):
    id: Str | None = Field(None, description="A name that `next` can jump to.")
    next: "Annotated[Text | list[Step] | Branches, _NEXT] | None" = Field(
        None, description="Where to go: an id, `END`, more steps, or `if`/`else` branches."
    )

    unused: ClassVar[tuple[str, ...]] = ("description", "metadata")


Steps = Annotated[list[Step], read_by(_read_steps, _STEPS)]


class If(Model):
    """A branch. Either field is None if it is `broken`."""

    condition: Str | None = Field(None, alias="if", description="When to go this way.")
    target: "Annotated[Text | list[Step], _TARGET] | None" = Field(
        None, alias="then", description="A step's id, `END`, or more steps."
    )

    noun = "a branch"
    expected = ("if", "then")
    guesses: ClassVar = {"condition": "if", "when": "if", "next": "then", "steps": "then"}


class Else(Model):
    """The branch taken when no other is."""

    target: "Annotated[Text | list[Step], _TARGET] | None" = Field(
        None, alias="else", description="A step's id, `END`, or more steps."
    )

    noun = "an `else` branch"
    expected = ("else",)


Branch = If | Else


class Rejection(Model):
    """A reason to refuse a value and ask again."""

    condition: Str = Field(alias="if", description="When the value is refused.")
    utter: Str = Field(description="The response that says why.")

    noun = "a rejection"
    guesses: ClassVar = {
        **dict.fromkeys(("condition", "when"), "if"),
        **dict.fromkeys(("response", "then", "action", "message", "text"), "utter"),
    }


class ActionStep(Step):
    """Says a response, or runs a custom or built-in action."""

    action: Str = Field(description="The response or action to run.")

    noun = "an `action` step"


class CollectStep(Step):
    """Asks until a slot has a valid value."""

    collect: Str = Field(description="The slot to fill.")
    description: Str | None = Field(None, description="Tells the model what to extract.")
    utter: Str | None = Field(None, description="The question, if not `utter_ask_<slot>`.")
    ask_before_filling: Flag = Field(False, description="Clear the slot and always ask.")
    reset_after_flow_ends: Flag = Field(
        True, description="Clear the slot when the flow ends. Prefer `persisted_slots`."
    )
    force_slot_filling: Flag = Field(
        False, description="While waiting here, ignore all but a value for this slot."
    )
    rejections: Items[Rejection] = Field([], description="Values to refuse.")

    noun = "a `collect` step"
    unused = ("metadata", "silence_timeout", "dtmf", "block_digressions", "ask_confirm_digressions")


class SetSlotsStep(Step):
    """Gives slots literal values."""

    set_slots: Annotated[
        list[Assignment], read_by(_read_assignments, list_of({"type": "object"}))
    ] = Field(description="One `slot: value` an item; `null` clears the slot.")

    noun = "a `set_slots` step"


class Input(Model):
    param: Str = Field(description="The tool's parameter.")
    slot: Str = Field(description="The slot whose value is sent.")

    noun = "an input"
    guesses: ClassVar = {"parameter": "param", "name": "param", "value": "slot"}


class Output(Model):
    slot: Str = Field(description="The slot to set.")
    value: Str = Field(description="A path from `result`, or a Jinja2 expression.")

    noun = "an output"
    guesses: ClassVar = {"result_key": "value", "path": "value", "param": "value"}


class ToolMapping(Model):
    input: Items[Input] = Field([], description="Slots that become arguments.")
    output: Items[Output] = Field([], description="Parts of the result to keep in slots.")

    noun = "`mapping`"


class CallStep(Step):
    """Runs a flow, a sub-agent, or (with `mcp_server`) a tool, then goes on."""

    call: Str = Field(description="The flow, sub-agent or tool.")
    mcp_server: Str | None = Field(None, description="The server that has the tool.")
    mapping: ToolMapping | None = Field(None, description="The tool's input and output.")
    exit_if: Strs = Field([], description="The sub-agent is done when all these hold.")

    noun = "a `call` step"
    guesses: ClassVar = {"server": "mcp_server"}


class LinkStep(Step):
    """Ends this flow and starts another."""

    link: Str = Field(description="The flow to start.")

    noun = "a `link` step"


class NoopStep(Step):
    """Does nothing, so that its `next` can branch."""

    noop: Flag = Field(True, description="Always `true`.")

    noun = "a `noop` step"


class BrokenStep(Step):
    """Stands for a step that could not be read. It might do anything, and go anywhere."""

    open = True


STEP_KINDS: dict[str, type[Step]] = {
    "action": ActionStep,
    "collect": CollectStep,
    "set_slots": SetSlotsStep,
    "call": CallStep,
    "link": LinkStep,
    "noop": NoopStep,
}


def _read_step(node: Node, reading: Reading) -> Step:
    try:
        if not isinstance(node, Mapping):
            help = "a step looks like `- action: utter_hello`"
            raise reading.wrong_shape(node, "a step", help=help)
        node = usual_step(node, reading)
        return STEP_KINDS[kinds(node)[0]].read(node, reading)
    except Unusable:
        return _broken_step(node, reading)


def _broken_step(node: Node, reading: Reading) -> Step:
    reading.hide(node)
    kept = node if isinstance(node, Mapping) else {}
    shell = mapping_at(node.source, node.start, node.end)
    shell.update((k, v) for k, v in kept.items() if k in ("id", "next"))
    return BrokenStep.read(shell, reading)


def _read_branches(node: Node, reading: Reading) -> list[Branch]:
    if not isinstance(node, Mapping) or kinds(node):
        wanted = "an `if` or `else` branch, like the others in its list"
        reading.report(INVALID_STEP.at(node.span, f"this should be {wanted}"))
        reading.hide(node)
        shell = mapping_at(node.source, node.start, node.end)
        return [If.model_construct(written=Written(shell, None, {"condition", "target"}))]
    return [(Else if is_else(part) else If).read(part, reading) for part in apart(node, reading)]


def _dashes(node: Node) -> str | None:
    return "start each item with `- `" if isinstance(node, Mapping) else None
