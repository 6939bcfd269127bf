"""The steps of a flow, and the branches between them."""

from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from flowc.diagnostics import Span
from flowc.diagnostics.codes.loading import INVALID_STEP, UNUSUAL_SHAPE
from flowc.diagnostics.wording import listed
from flowc.load.context import Context, Unusable
from flowc.load.fields import SCALAR, Flag, Str, Strs, invalid, list_of, read_by, ref
from flowc.load.keys import meant_key, misspelt_key, respelt
from flowc.load.model import Items, Model, Written
from flowc.load.nodes import Mapping, Node, Sequence, Text, mapping_at, plain

DIGRESSIONS = dict.fromkeys(
    ("block_digressions", "ask_confirm_digressions"),
    "any flow may interrupt a question that lacks `force_slot_filling`",
)
_KIND_GUESSES = {
    **dict.fromkeys(("utter", "response", "say"), "action"),
    **dict.fromkeys(("ask", "question", "collect_information"), "collect"),
}
_ON_ANY_STEP = {"id", "next", "description", "metadata"}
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


def _read_steps(node: Node, context: Context) -> "list[Step]":
    if not isinstance(node, Sequence):
        raise context.wrong_shape(node, "a list of steps", help=_dashes(node))
    if not node:
        raise invalid(node, "this list needs at least one step", context)
    steps: list[Step] = []
    for before, item in zip([None, *node], node, strict=False):
        if not _is_branch(item):
            steps.append(_read_step(item, context))
            continue
        if not _is_branch(before):  # a run of branches is one mistake
            key = _first_key(item)
            message = f"`{key}` cannot start a step"
            context.report(INVALID_STEP.at(key.span, message, help=_BRANCH_FORM))
        steps.append(_broken_step(item, context))
    return steps


def _read_target(node: Node, context: Context) -> "Text | list[Step]":
    if isinstance(node, Mapping):
        wanted = "a step's id, `END` or a list"
        raise context.wrong_shape(node, wanted, help=_dashes(node))
    return node if isinstance(node, Text) else _read_steps(node, context)


def _read_next(node: Node, context: Context) -> "Text | list[Step] | Branches":
    if not isinstance(node, Sequence) or not any(map(_is_branch, node)):
        return _read_target(node, context)
    if _kinds(node[0]):
        return _read_steps(node, context)
    branches = [branch for item in node for branch in _read_branches(item, context)]
    otherwise = [branch for branch in branches if isinstance(branch, Else)]
    for extra in otherwise[1:]:
        context.report(INVALID_STEP.at(extra.at_key("else"), "there is an `else` already"))
    return Branches([b for b in branches if isinstance(b, If)] + [*otherwise])


def _read_assignments(node: Node, context: Context) -> list[Assignment]:
    if isinstance(node, Mapping):
        _report_unusual(node, "`set_slots` should be a list: start each slot with `- `", context)
    assignments = []
    for item in node if isinstance(node, Sequence) else [node]:
        if not isinstance(item, Mapping):
            context.hide(node)
            raise context.wrong_shape(item, "`slot: value`")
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
    unused = ("metadata", "silence_timeout", "dtmf")
    ignored: ClassVar = DIGRESSIONS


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


def _read_step(node: Node, context: Context) -> Step:
    try:
        if not isinstance(node, Mapping):
            help = "a step looks like `- action: utter_hello`"
            raise context.wrong_shape(node, "a step", help=help)
        if len(kinds := _kinds(node)) != 1 or not isinstance(node[kinds[0]], Text):
            node = _normalised(node, context)
            kinds = _kinds(node)
        return STEP_KINDS[kinds[0]].read(node, context)
    except Unusable:
        return _broken_step(node, context)


def _broken_step(node: Node, context: Context) -> Step:
    context.hide(node)
    kept = node if isinstance(node, Mapping) else {}
    shell = mapping_at(node.source, node.start, node.end)
    shell.update((k, v) for k, v in kept.items() if k in ("id", "next"))
    return BrokenStep.read(shell, context)


def _read_branches(node: Node, context: Context) -> list[Branch]:
    if not isinstance(node, Mapping) or _kinds(node):
        wanted = "an `if` or `else` branch, like the others in its list"
        context.report(INVALID_STEP.at(node.span, f"this should be {wanted}"))
        context.hide(node)
        shell = mapping_at(node.source, node.start, node.end)
        return [If.model_construct(written=Written(shell, None, {"condition", "target"}))]
    return [
        (Else if _is_else(part) else If).read(part, context) for part in _split_else(node, context)
    ]


def _dashes(node: Node) -> str | None:
    return "start each item with `- `" if isinstance(node, Mapping) else None


def _normalised(node: Mapping, context: Context) -> Mapping:
    """`node` with exactly one key that gives its kind. Raises `Unusable`."""
    node = _rewritten(node, context) if _kinds(node) else _with_a_kind(node, context)
    kind, *others = _kinds(node)
    if others:
        message = f"a step does one thing, but this has `{kind}` and `{others[0]}`"
        help = f"start a new step with `- {others[0]}:`"
        context.report(INVALID_STEP.at(others[0].span, message, help=help))
        raise Unusable
    return node


def _rewritten(node: Mapping, context: Context) -> Mapping:
    noop, collect = node.get("noop"), node.get("collect")
    if noop is not None and len(_kinds(node)) > 1:
        _report_unusual(
            node.key("noop"), "`noop` does nothing beside another kind of step", context
        )
        return node.replaced({k: v for k, v in node.items() if k != "noop"})
    if isinstance(noop, Sequence) and "next" not in node:
        key = node.key("noop")
        _report_unusual(key, "branches belong under `next`, beside `noop: true`", context)
        return respelt(node, key, "next").replaced_with(key, key.replaced("true", ""))
    if isinstance(collect, Mapping) and "name" in collect:
        _report_unusual(collect, "write the slot's name directly after `collect:`", context)
        inner = {k: v for k, v in collect.items() if k != "name"}
        return node.replaced({**inner, **node, "collect": collect["name"]})
    return node


def _with_a_kind(node: Mapping, context: Context) -> Mapping:
    if "next" in node and node.keys() <= _ON_ANY_STEP:
        key = _first_key(node)
        _report_unusual(key, "a step that only branches should say `noop: true`", context)
        return node.replaced_with(key.replaced("noop"), key.replaced("true", ""))
    # Typos before synonyms: in `{colect: a, utter: b}`, `utter` does not stand for `action`.
    for guesses in ({}, _KIND_GUESSES):
        for key in node.names():
            if meant := meant_key(key, [*STEP_KINDS], guesses):
                context.report(misspelt_key(key, meant, "this step", []))
                return respelt(node, key, meant)
    message = f"a step needs one of {listed(STEP_KINDS, 'or')}"
    odd = [key for key in node.names() if key not in _ON_ANY_STEP] or node.names()
    context.report(INVALID_STEP.at(next(iter(odd), node).span, message))
    raise Unusable


def _split_else(branch: Mapping, context: Context) -> list[Mapping]:
    """`branch`, or its two branches if it has `else` beside `if`."""
    if "if" not in branch or "else" not in branch:
        return [branch]
    key = branch.key("else")
    _report_unusual(key, "`else` should be an item of its own: `- else:`", context)
    first = branch.replaced({k: v for k, v in branch.items() if k != "else"})
    return [first, branch.replaced({key: branch["else"]})]


def _is_else(branch: Mapping) -> bool:
    return "if" not in branch and (
        "else" in branch or any(meant_key(key, ["else"], {}) for key in branch)
    )


def _kinds(node: Node) -> list[Text]:
    return (
        [k for k in node if k in STEP_KINDS and isinstance(k, Text)]
        if isinstance(node, Mapping)
        else []
    )


def _is_branch(node: Node | None) -> bool:
    return (
        isinstance(node, Mapping)
        and ("if" in node or "then" in node or "else" in node)
        and not _kinds(node)
    )


def _first_key(node: Node) -> Text:
    assert isinstance(node, Mapping)
    return node.key("if") if "if" in node else node.names()[0]


def _report_unusual(node: Node, message: str, context: Context) -> None:
    context.report(UNUSUAL_SHAPE.at(node.span, message))
