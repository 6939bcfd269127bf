"""Why a guarantee is broken, what a proof assumed, and what stood in the way of one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from flowc import ir
from flowc.diagnostics.wording import listed, some_of
from flowc.explore import conditions
from flowc.ir.guarantees import ARGUMENT
from flowc.verify.hunting import Witness
from flowc.verify.prover import Proof
from flowc.verify.subject import Subject
from flowc_grammar import conditions as tree
from flowc_runtime.chat.transcript import literal
from flowc_runtime.spec.values import whole


class Reason(NamedTuple):
    text: str
    help: str | None = None


def why_broken(subject: Subject, witness: Witness) -> Reason:
    story = _Story(subject, witness)
    return {"requires": story.requires, "after": story.after, "confirmed": story.confirmed}[
        witness.scene.key
    ]()


class _Story:
    def __init__(self, subject: Subject, witness: Witness) -> None:
        self._subject, self._project = subject, subject.project
        self._turns, self._scene = witness
        self._before = f"`{subject.guarantee.before.text}`"
        *earlier, last = self._turns
        self._events: list[tuple[int, Any]] = [
            (number, event) for number, turn in enumerate(earlier) for event in turn.events or ()
        ]
        self._events += ((len(earlier), e) for e in (last.events or ())[: self._scene.at])
        place = self._scene.place
        self._step = subject.runs.step(place) if place else None
        self._agent = None
        if (
            isinstance(self._step, ir.CallAgent)
            and self._step.agent.text != subject.guarantee.before.text
        ):
            self._agent = self._step.agent.text

    def requires(self) -> Reason:
        subject, scene = self._subject, self._scene
        assert subject.requires
        names = conditions.slots_in(subject.requires)
        values = {name: self._value(name) for name in names}
        root = tree.ungrouped(subject.requires)
        parts = (
            root.operands if isinstance(root, tree.Logical) and root.operator == "and" else [root]
        )
        failing = next((p for p in parts if conditions.outcome(p, values) is False), root)
        names = conditions.slots_in(failing)
        state = " and ".join(f"`{name}` is {literal(whole(values[name]))}" for name in names)
        fact = f"{self._before} runs while {state}" if names else f"{self._before} runs"
        if self._agent:
            help = "take the tool from the agent, and call it from a flow that checks first"
            return Reason(
                f"{fact}: the agent `{self._agent}` is offered the tool", self._unless_locked(help)
            )
        if reason := self._past_a_guard(names):
            return reason._replace(text=f"{reason.text}: {fact}")
        for name in (name for name in names if not name.startswith(ARGUMENT)):
            if cause := self._last_change(name, by_others=True):
                return Reason(
                    f"{fact}: {cause}",
                    self._advice(cause, f"test `{name}` again just before the step"),
                )
        sent = self._step.inputs if isinstance(self._step, ir.CallTool) else ()
        for slot in (i.slot.text for i in sent if ARGUMENT + i.param.text in names):
            if cause := self._last_change(slot, by_others=True):
                return Reason(
                    f"{fact}: {cause}",
                    self._advice(cause, f"test `{slot}` again just before the step"),
                )
        where = f" in `{scene.root}`" if scene.root else ""
        return Reason(fact, f"no rejection or branch{where} keeps this from the step")

    def after(self) -> Reason:
        assert self._subject.guarantee.after
        name = self._subject.guarantee.after.text
        fact = f"{self._before} runs although `{name}` has not"
        ran = [
            n
            for n, turn in enumerate(self._turns)
            for call in turn.calls
            if name.endswith(call.name)
        ]
        ran += (n for n, event in self._events if event.get("response") == name)
        opened = [n for n, event in self._events if event["event"] == "session_started"]
        if ran and opened and ran[0] < opened[-1]:
            help = "a slot that is carried over does not show that it ran in this session"
            return Reason(f"{fact} in this session", help)
        if ran and ran[0] < len(self._turns) - 1:
            return Reason(f"{fact} finished without failure")
        if self._agent:
            help = self._unless_locked("take the tool from the agent, and call it from a flow")
            return Reason(f"{fact}: the agent `{self._agent}` is offered the tool", help)
        if reason := self._past_a_guard(None):
            return reason._replace(text=f"{reason.text}: {fact}")
        return Reason(fact, f"run `{name}` on every way to this step")

    def confirmed(self) -> Reason:
        by, consent = self._subject.by, self._scene.consent
        if self._agent:
            tool = self._subject.guarantee.before.text
            help = f'add `confirm = ["{tool}"]` under `[tool.flowc.agents.{self._agent}]` in pyproject.toml, or take the tool from it'
            fact = f"the agent `{self._agent}` may call {self._before} without asking"
            return Reason(fact, self._unless_locked(help))
        if consent is None:
            fact = f"{self._before} runs although the question for `{by}` was never asked"
            if self._scene.slots.get(by or "") is not None:
                return Reason(
                    f"{fact}: it had its answer already",
                    "add `ask_before_filling: true` to the question",
                )
            return Reason(fact, "ask it on every way to this step")
        if consent.spent:
            return Reason(
                f"{self._before} runs a second time on one yes",
                "go back to the question, not to this step",
            )
        if not consent.given:
            cause = self._last_change(by or "", by_others=True)
            fact = f"{self._before} runs although the user has not answered `{by}` with true"
            help = f"go on only `if: slots.{by}`, and give `{by}` the type `bool`"
            return (
                Reason(f"{fact}: {cause}", self._advice(cause, help))
                if cause
                else Reason(fact, help)
            )
        name = next(s for s in self._subject.values if consent.values.get(s) != self._value(s))
        was, now = (literal(whole(v)) for v in (consent.values.get(name), self._value(name)))
        fact = f"the user agreed while `{name}` was {was}, and {self._before} runs with {now}"
        cause = self._last_change(name, by_others=False)
        help = f"settle `{name}` before the question, and show it there"
        return (
            Reason(f"{fact}: {cause}", self._advice(cause, help)) if cause else Reason(fact, help)
        )

    def _unless_locked(self, help: str) -> str:
        offered = self._subject.tools_of(self._agent or "", self._subject.guarantee.before)
        for _, server in offered:
            if server not in self._project.lock.servers:
                return f"{help}; if `{server}` has no such tool, `flowc lock` will show that"
        return help

    def _value(self, name: str) -> Any:
        if name.startswith(ARGUMENT):
            return self._scene.arguments.get(name.removeprefix(ARGUMENT))
        return self._scene.slots.get(name, self._project.slots[name].initial)

    def _past_a_guard(self, slots: list[str] | None) -> Reason | None:
        """A flow in this conversation that began by a way which does not test its guard."""
        last: Any = None
        found = None
        for number, event in self._events:
            if event["event"] == "flow_started":
                flow = self._project.flows[name := event["flow_id"]]
                guard = flow.guard
                tested = {s.text for s in guard.slots} if isinstance(guard, ir.Condition) else set()
                if tested and (slots is None or not tested.isdisjoint(slots)):
                    found = self._way_in(name, last, self._turns[number].user) or found
            last = event if event["event"] == "step" else last
        return found

    def _way_in(self, name: str, last: Any, text: str) -> Reason | None:
        help = f"test the condition in a step of `{name}` too"
        flows = self._project.flows
        before = flows[last["flow_id"]].steps.values() if last else ()
        if any(isinstance(s, ir.Link) and s.flow.text == name for s in before):
            return Reason(
                f"`{last['flow_id']}` links to `{name}`, and a link ignores the guard", help
            )
        root = self._scene.root
        if root and root != name and flows[name] in self._subject.runs.flows(root):
            return Reason(f"`{root}` calls `{name}`, and a call ignores the guard", help)
        if any(text.startswith(f"/{intent.text}") for intent in flows[name].triggers):
            return Reason(f"`{text}` triggers `{name}`, and a trigger ignores the guard", help)
        return None

    def _last_change(self, slot: str, *, by_others: bool) -> str | None:
        """Who gave the slot its value. With `by_others`, an answer to its own question is no news."""
        changes = [
            at
            for at, (_, e) in enumerate(self._events)
            if e["event"] == "slot" and e["name"] == slot
        ]
        while (
            changes[1:]
            and self._events[changes[-1]][1]["value"] == self._events[changes[-2]][1]["value"]
        ):
            changes.pop()
        if not changes:
            return None
        number, turn = (number := self._events[changes[-1]][0]), self._turns[number]
        if turn.set_slots is not None:
            return "the application set it" + (" while the flow waited" if number else "")
        value = self._events[changes[-1]][1]["value"]
        for call in turn.calls:
            made = [*call.script, *getattr(call.result, "events", ())]
            if {"event": "slot", "name": slot, "value": value} in made:
                powers = self._subject.runs.powers
                power = (powers.of_action if call.kind == "action" else powers.of_hooks)(call.name)
                unread = ", whose source does not say what it sets," if power.guessed else ""
                return f"`{call.name}`{unread} may set it so"
        later = (e for n, e in self._events[changes[-1] :] if n == number)
        earlier = [e["event"] for n, e in self._events[: changes[-1]] if n == number]
        if (
            not {"step", "flow_started"} & {*earlier}
            or "Set" in str(turn.commands or turn.user)
            and slot in str(turn.commands or turn.user)
        ):
            return None if by_others else "the user set it after the question"
        step = next((e for e in later if e["event"] == "step"), None)
        if step and not (by_others and step["flow_id"] == self._scene.root):
            is_writer = slot in self._subject.written_by(step["flow_id"])
            return f"`{step['flow_id']}` set it" if is_writer else "it was reset as a flow ended"
        return None

    def _advice(self, cause: str | None, otherwise: str) -> str:
        if cause and "whose source" in cause:
            return f"list what it sets under `assume: action_sets:`, or {otherwise}"
        return otherwise


def assumed(subject: Subject) -> Iterator[str]:
    """What a proof takes on trust, as far as it bears on this guarantee."""
    project, runs = subject.project, subject.runs
    slots = {name for name in subject.slots if not name.startswith(ARGUMENT)}
    slots |= set(subject.tested_in(subject.sites))
    by_application = project.assumptions.application_sets
    yield f"the application sets {listed(by_application, 'and') + ' alone' if by_application else 'no slot'}"
    stated = {
        name: sets
        for name, sets in project.assumptions.action_sets.items()
        if name not in project.action_effects
    }
    for name, sets in sorted(stated.items()):
        yield f"`{name}` sets {listed(sets, 'and') + ' alone' if sets else 'no slot'}"
    if project.actions or any(agent.module for agent in project.agents.values()):
        is_absent = project.actions.keys() - project.implementations.keys()
        yield "Python returns only the events and sends only the responses that its source names"
        if project.servers:
            yield "Python calls no MCP tool through `turn`"
        if any(runs.powers.of_action(name).buttons for name in project.actions):
            yield "a value that Python writes into a button's payload stays one value"
        if is_absent:
            yield f"{some_of(sorted(is_absent), 4)}, with no source here, can only set slots"
    steps = (step for root in subject.bearing_on(slots) for step in runs.steps(root))
    if any(isinstance(s, ir.CallTool) and {w.text for w in s.writes} & slots for s in steps):
        yield "tools keep to their schemas in flowc.lock"
    if any(isinstance(agent, ir.ExternalAgent) for agent in project.agents.values()):
        yield "no A2A agent offers a button that sets a slot"


def why_unknown(subject: Subject, proof: Proof) -> Reason:
    """The proof has an alarm, and the search has found nothing behind it."""
    alarm, project = proof.alarms[0], subject.project
    where = f" in `{alarm.root}`" if alarm.root else ""
    text = f"`{alarm.key}` could not be proved{where}, and no conversation was found that breaks it"
    powers = {
        n: p
        for root in subject.bearing_on(subject.slots)
        for n, p in subject.runs.python(root).items()
    }
    if unread := sorted(name for name, power in powers.items() if power.guessed):
        help = f"{some_of(unread, 4)} may set any slot: say which under `assume: action_sets:`"
        return Reason(text, help)
    tests = [
        t for root in subject.sites for f in subject.runs.flows(root) for t in conditions.of_flow(f)
    ]
    nodes = (node for test in (*tests, subject.requires) if test for node in tree.walk(test))
    opaque = (
        n
        for n in nodes
        if isinstance(n, tree.Matches | tree.Contains) or len(getattr(n, "parts", ())) > 2
    )
    if alarm.key == "requires" and any(
        set(conditions.slots_in(n)) & {*subject.slots} for n in opaque
    ):
        help = "a pattern, a `contains` or a field is known to hold only where the flow has made the very same test"
        return Reason(text, f"{help}: write it alike in both places")
    outputs = (o for step in project.tool_calls() for o in step.outputs if not o.path)
    if computed := [o.slot.text for o in outputs if o.slot.text in subject.slots]:
        return Reason(
            text, f"a Jinja2 mapping may store anything in `{computed[0]}`: test it in a branch"
        )
    advice = {
        "requires": "test the condition in a branch just before the step",
        "after": "run it in the same flow, on every way to the step",
        "confirmed": "ask with `ask_before_filling` just before the step, and show each of `values`",
    }
    return Reason(text, advice[alarm.key])


def why_vacuous(subject: Subject) -> Reason:
    before = subject.guarantee.before.text
    text = f"no conversation reaches `{before}`"
    if not subject.sites:
        return Reason(f"{text}: no flow or agent runs it", "check the name in `before`")
    guards = (subject.project.flows[root].guard for root in sorted(subject.sites))
    slots = [s.text for guard in guards if isinstance(guard, ir.Condition) for s in guard.slots]
    slots += subject.tested_in(subject.sites)
    collected = {name for flow in subject.project.flows.values() for name in flow.collects}
    if unset := [name for name in slots if name not in collected]:
        return Reason(
            text, f"if the application sets `{unset[0]}`, list it under `assume: application_sets:`"
        )
    return Reason(text, "no flow that runs it can start, or no branch leads to it")
