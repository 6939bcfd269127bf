"""Binds the names in guarantees.yml."""

from collections.abc import Mapping
from dataclasses import replace

from flowc import ir
from flowc.diagnostics.codes.guarantees import INVALID_GUARANTEE, UNKNOWN_SUBJECT
from flowc.diagnostics.suggest import unknown_name
from flowc.ir.guarantees import ARGUMENT
from flowc.load import Text, guarantees
from flowc.resolve.expressions import condition
from flowc.resolve.scope import Scope, name_of
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression

_KEYS = ("requires", "after", "confirmed")
_SENT_BY_THE_RUNTIME = ("utter_ask_to_run_tool", "utter_default", "utter_restart")
_KINDS: tuple[ir.Kind, ...] = ("action", "agent", "response")


def resolve_guarantees(
    scope: Scope, flows: Mapping[str, ir.Flow], agents: Mapping[str, ir.Agent]
) -> dict[str, ir.Guarantee]:
    if not (written := scope.loaded.guarantees.guarantees):
        return {}
    subjects = _Subjects(scope, flows, agents)
    return {
        str(name): _guarantee(scope, subjects, name, each)
        for name, each in written.items()
        if each.before is not None
    }


def resolve_assumptions(scope: Scope) -> ir.Assumptions:
    assume = scope.loaded.guarantees.assume or guarantees.Assumptions.empty()

    def slots(names: list[Text]) -> tuple[str, ...]:
        return tuple(scope.use("slot", name).text for name in names)

    for name in assume.action_sets:
        if not scope.refer("agent", name_of(name)):  # whose hooks may be unreadable too
            scope.use("action", name)
    sets = {str(name): slots(names) for name, names in assume.action_sets.items()}
    return ir.Assumptions(slots(assume.application_sets), sets)


def _guarantee(
    scope: Scope, subjects: "_Subjects", name: Text, written: guarantees.Guarantee
) -> ir.Guarantee:
    empty = [k for k in _KEYS if written.has(k) and not getattr(written, k)]
    for key in (key for key in empty if key not in written.broken):
        scope.report(INVALID_GUARANTEE.at(written.at_key(key), f"`{key}` has no value"))
    if written.written.node.keys() <= {"before", "description"}:
        help = "add `requires`, `after` or `confirmed`"
        scope.report(INVALID_GUARANTEE.at(name.span, f"`{name}` promises nothing", help=help))
    if written.before in scope.loaded.defaults.responses or written.before in _SENT_BY_THE_RUNTIME:
        message = f"the runtime sends `{written.before}` by itself, so it cannot be held back"
        scope.report(INVALID_GUARANTEE.at(written.before.span, message))
    requires, arguments = _requires(scope, written.requires) if written.requires else (None, ())
    confirmed = None
    if asked := written.confirmed:
        values = tuple(scope.use("slot", slot) for slot in asked.values)
        confirmed = ir.Confirmed(scope.use("slot", asked.by), values)
    return ir.Guarantee(
        name=name_of(name),
        before=subjects.use(written.before),
        requires=requires,
        arguments=arguments,
        after=subjects.use(written.after) if written.after else None,
        confirmed=confirmed,
    )


def _requires(scope: Scope, written: Text) -> tuple[ir.Condition, tuple[ir.Name, ...]]:
    parsed, arguments = condition(scope, written), []

    def as_slot(node: Expression) -> Expression:
        match node:
            case tree.Name(parts=("arguments", str(name), *path)):
                start = node.start + len(ARGUMENT)
                arguments.append(ir.Name(name, parsed.source.at(start, start + len(name))))
                return replace(node, parts=("slots", ARGUMENT + name, *path))
        return node

    rewritten = parsed.tree and tree.rewrite(parsed.tree, as_slot)
    return replace(parsed, tree=rewritten), tuple(arguments)


class _Subjects:
    """All that a guarantee can be about."""

    def __init__(
        self, scope: Scope, flows: Mapping[str, ir.Flow], agents: Mapping[str, ir.Agent]
    ) -> None:
        self._scope, locked = scope, scope.loaded.lock.servers
        steps = (step for flow in flows.values() for step in flow.steps.values())
        tools = {(s.server.text, s.tool.text) for s in steps if isinstance(s, ir.CallTool)}
        tools |= {(server, tool) for server in locked for tool in locked[server]}
        self._open_ended = False  # an agent may have tools that nothing here lists
        for agent in agents.values():
            for server, include, _ in agent.connections if isinstance(agent, ir.ReActAgent) else ():
                tools |= {(server.text, tool.text) for tool in include or ()}
                self._open_ended |= include is None and server.text not in locked
        self._tools = {name for server, tool in tools for name in (tool, f"{server}.{tool}")}

    def use(self, written: Text) -> ir.Name:
        scope, name = self._scope, name_of(written)
        found = [kind for kind in _KINDS if scope.refer(kind, name)]
        if found or name.text in self._tools or name.text in scope.loaded.hidden:
            return name
        help = "if it is a tool, run `flowc lock`"
        if name.text in scope.flows:
            help = "that is a flow: name the tool, action or response in it that matters"
        unknown = unknown_name(
            UNKNOWN_SUBJECT,
            name.span,
            f"no tool, custom action, agent or response is named `{name.text}`",
            name.text,
            sorted([*self._tools, *scope.actions, *scope.agents, *scope.responses]),
            otherwise=help,
        )
        scope.report(replace(unknown, severity="warning") if self._open_ended else unknown)
        return name
