"""Binds the names in one step, which also decides what kind of step it is."""

from typing import TypedDict

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.codes.loading import UNSUPPORTED, UNUSUAL_SHAPE
from flowc.diagnostics.codes.names import INVALID_ACTION_NAME
from flowc.diagnostics.suggest import suggest
from flowc.load import Text, steps
from flowc.resolve.expressions import condition, rejections, tool_output, unparsed
from flowc.resolve.questions import question, require_question
from flowc.resolve.scope import Scope, data, name_of, string, text_of
from flowc_grammar import ParseError, Template, parse_template
from flowc_runtime.spec import builtin_names

_KEYS = {kind: key for key, kind in steps.STEP_KINDS.items()}
# Built into Rasa for its stories and rules.
_LEFT_OUT_ACTIONS = (
    "action_back",
    "action_default_ask_affirmation",
    "action_default_ask_rephrase",
    "action_revert_fallback_events",
    "action_send_text",
    "action_two_stage_fallback",
    "action_unlikely_intent",
)
_HOW_TO_CALL = (
    "define it under `flows:` in a data file, or as an agent under `sub_agents/`; "
    "a tool needs `mcp_server:`"
)


class Common(TypedDict):
    """The fields that every `ir.Step` has."""

    name: str
    id: ir.Name | None
    span: Span
    head: Span
    within: tuple[ir.Branch, ...]
    edges: tuple[ir.Edge, ...]
    namesake: str | None
    anchor: tuple[str, ...]


def head_of(step: steps.Step) -> Span:
    if isinstance(step, steps.NoopStep | steps.SetSlotsStep):
        return step.at_key(_KEYS[type(step)])
    return step.at(_KEYS.get(type(step), ""))


def resolve_step(scope: Scope, step: steps.Step, common: Common) -> ir.Step:
    match step:
        case steps.ActionStep():
            return _action(scope, step.action, common)
        case steps.CollectStep():
            return _collect(scope, step, common)
        case steps.SetSlotsStep():
            assignments = tuple(
                ir.Assignment(scope.use("slot", slot), data(value), span)
                for slot, value, span in step.set_slots
            )
            return ir.SetSlots(assignments=assignments, **common)
        case steps.CallStep():
            return _call(scope, step, common)
        case steps.LinkStep():
            flow = name_of(step.link)
            if not scope.refer("flow", flow):
                help = "a sub-agent is started with `call`" if step.link in scope.agents else None
                scope.unknown("flow", flow, help=help)
            return ir.Link(flow=flow, **common)
    return ir.Noop(**common)


def _action(scope: Scope, written: Text, common: Common) -> ir.Step:
    name = ir.Name(str(written), common["head"])
    try:
        template = parse_template(name.text)
    except ParseError as error:
        scope.report(unparsed(INVALID_ACTION_NAME, text_of(written), error))
        return ir.RunAction(action=name, **common)
    if isinstance(template, Template):
        return ir.RunComputed(source=text_of(written), template=template, **common)
    if name.text == "action_listen":
        return ir.Listen(**common)
    if scope.refer("action", name):
        return ir.RunAction(action=name, **common)
    if scope.refer("response", name):
        return ir.Say(response=name, **common)
    if name.text in _LEFT_OUT_ACTIONS or name.text in scope.loaded.own.forms:
        message = f"flowc does not run `{name.text}`, so this step fails when it is reached"
        scope.report(UNSUPPORTED.at(name.span, message))
    elif name.text not in builtin_names.ACTIONS:
        known = [*scope.responses, *scope.actions, *builtin_names.ACTIONS]
        help = f"that is a flow: use `call: {name.text}`" if name.text in scope.flows else None
        if _seems_a_response(scope, name.text, known):
            scope.unknown("response", name, among=known, help=help)
            return ir.Say(response=name, **common)
        scope.unknown("action", name, among=known, help=help)
    return ir.RunAction(action=name, **common)


def _seems_a_response(scope: Scope, name: str, known: list[str]) -> bool:
    if name.startswith(("utter_", "action_")):
        return name.startswith("utter_")
    near = suggest(name, known)
    return near is not None and near.name in scope.responses


def _collect(scope: Scope, step: steps.CollectStep, common: Common) -> ir.Collect:
    slot = scope.use("slot", ir.Name(str(step.collect), common["head"]))
    ask, ask_action = asked = question(scope, slot, step.utter)
    if asked == (None, None) and not step.utter and not step.broken:
        require_question(scope, slot)
    validate = ir.Name(f"validate_{slot.text}", slot.span)
    return ir.Collect(
        slot=slot,
        utter=name_of(step.utter) if step.utter else None,
        ask=ask,
        ask_action=ask_action,
        validate=validate.text if validate.text in scope.actions else None,
        description=string(step.description),
        ask_before_filling=step.ask_before_filling,
        force_slot_filling=step.force_slot_filling,
        keep=None if step.reset_after_flow_ends else step.at_key("reset_after_flow_ends"),
        rejections=rejections(scope, step.rejections),
        **common,
    )


def _call(scope: Scope, step: steps.CallStep, common: Common) -> ir.Step:
    name = name_of(step.call)
    exit_if = tuple(condition(scope, test) for test in step.exit_if)
    if step.mcp_server is not None:
        mapping = step.mapping or steps.ToolMapping.empty()
        return ir.CallTool(
            tool=name,
            server=scope.use("server", step.mcp_server),
            inputs=tuple(
                ir.ToolInput(name_of(each.param), scope.use("slot", each.slot))
                for each in mapping.input
            ),
            outputs=tuple(tool_output(scope, each) for each in mapping.output),
            exit_if=exit_if,
            **common,
        )
    is_agent = name.text in scope.agents and (bool(exit_if) or name.text not in scope.flows)
    if not scope.refer("agent" if is_agent else "flow", name):
        is_agent = _unknown_callee(scope, step, name)
    elif step.mapping:
        message = f"`{name.text}` is not a tool, so its `mapping` is ignored"
        help = "flows and sub-agents see the slots themselves; a tool needs `mcp_server`"
        scope.report(UNUSUAL_SHAPE.at(step.at_key("mapping"), message, help=help))
    if is_agent:
        return ir.CallAgent(agent=name, exit_if=exit_if, **common)
    return ir.CallFlow(flow=name, exit_if=exit_if, **common)


def _unknown_callee(scope: Scope, step: steps.CallStep, name: ir.Name) -> bool:
    """Reports the name, and says whether it seems meant for an agent."""
    known = [] if step.mapping else [*scope.flows, *scope.agents]
    near = suggest(name.text, known)
    is_agent = near.name in scope.agents if near else bool(step.exit_if) or "agent" in name.text
    help = None if is_agent else _HOW_TO_CALL
    servers = [server for server, tools in scope.loaded.lock.servers.items() if name.text in tools]
    if servers:
        known, is_agent, help = [], False, f"that is a tool: add `mcp_server: {servers[0]}`"
    elif step.mapping:
        is_agent, help = False, "if it is a tool, name its server with `mcp_server:`"
    elif name.text in scope.actions or name.text in scope.responses:
        help = f"run it with `action: {name.text}`"
    if "mcp_server" not in step.broken:
        scope.unknown("agent" if is_agent else "flow", name, among=known, help=help)
    return is_agent
