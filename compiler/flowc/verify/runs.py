"""What can be told of a run of a flow from its steps alone.

A *run* is a flow that was started or linked to, with the flows that it calls.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property

from flowc import ir
from flowc.explore.conditions import as_literal
from flowc.facts.answers import answers
from flowc.facts.booleans import booleans
from flowc.ir.graph import cycles, reachable
from flowc.verify.powers import Power, Powers
from flowc.verify.trail import Path
from flowc_grammar import Template, Text
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime.spec import builtin_names, patterns, payloads

Context = Mapping[str, str]  # the fields of a frame that are known


class Runs:
    def __init__(self, project: ir.Project) -> None:
        self.project, self.powers = project, Powers(project)
        self.booleans = booleans(project)
        self.answers = answers(project)
        self.collect_pattern = project.flows.get(patterns.COLLECT_INFORMATION)
        self.flows = cache(self._flows)
        self.looping = cache(self._looping)
        self.sent_from = cache(self._sent_from)
        self.python = cache(self._python)
        self.named_by = cache(self._named_by)

    @cached_property
    def anything_waits(self) -> bool:
        """Whether a turn can end, or a value be refused, between a flow's guard and its start."""
        steps = [step for _, step in self.project.own_steps()]
        entered = (step.flow.text for step in steps if isinstance(step, ir.CallFlow | ir.Link))
        return (
            any(step.waits for step in steps)
            or any(map(patterns.is_pattern, entered))
            or any(slot.validation for slot in self.project.slots.values())
        )

    @cached_property
    def cancels_for_sure(self) -> bool:
        """If not, a flow that the user cancels and starts again may be in progress twice."""
        first = self.step(self.start(patterns.CANCEL_FLOW))
        cancels = first.actions == ["action_cancel_flow"]
        cancels &= "action_cancel_flow" not in self.project.actions
        return cancels and not (self.exposes_failures and self.every_turn)

    @cached_property
    def exposes_failures(self) -> bool:
        """Whether anything can read the slots of a flow that has failed, before their reset."""
        flow = self.project.flows[patterns.INTERNAL_ERROR]
        return not flow.is_default

    @cached_property
    def every_turn(self) -> list[str]:
        return sorted({name for slot in self.project.slots.values() for name in slot.every_turn})

    @cached_property
    def buttons(self) -> list[tuple[str, object]]:
        """The slots that buttons set, each with its value, or with `...` if that is filled in."""
        project, found = self.project, list[tuple[str, object]]()
        variations = (v for response in project.responses.values() for v in response.variations)
        for text in (b.payload.text for v in variations for b in v.all_buttons if b.payload):
            if "{" not in text and isinstance(pairs := payloads.parse(text), list):
                found += ((pair.name, pair.value) for pair in pairs)
            elif "/SetSlots" in text:
                is_computed = re.search(r"\}\s*=", text)
                names = project.slots if is_computed else re.findall(r"([^\s(,=}]+)\s*=", text)
                found += ((name, ...) for name in names)
        powers = [*map(self.powers.of_action, project.actions)]
        powers += map(self.powers.of_hooks, project.agents)
        return found + [(name, ...) for power in powers for name in sorted(power.buttons)]

    def step(self, place: ir.Place) -> ir.Step:
        return self.project.flows[place[0]].steps[place[1]]

    def start(self, flow: str) -> ir.Place:
        return flow, self.project.flows[flow].start or ""

    def steps(self, root: str) -> Iterator[ir.Step]:
        return (step for flow in self.flows(root) for step in flow.steps.values())

    def is_confirmation(self, step: ir.Step) -> bool:
        if not (isinstance(step, ir.Collect) and step.ask_before_filling):
            return False
        name = step.slot.text
        return self.project.slots[name].type == "bool" or name in self.booleans.tested

    def is_repeatable(self, step: ir.CallTool) -> bool:
        project = self.project
        return project.lock.is_repeatable(
            step.server.text, step.tool.text, project.repeatable_tools
        )

    def is_in_loop(self, path: Path) -> bool:
        return any(step in self.looping(flow) for flow, step in path)

    def is_collected_before(self, place: ir.Place, slot: str) -> bool:
        """Whether every way through its own flow to `place` collects the slot."""
        flow = self.project.flows[place[0]]

        def onward(name: str) -> list[str]:
            step = flow.steps[name]
            return [] if isinstance(step, ir.Collect) and step.slot.text == slot else step.targets

        return place[1] not in reachable([flow.start or ""], onward)

    def sent_later(self, path: Path) -> frozenset[str]:
        """The slots that a run which stands at `path` may yet send to a tool."""
        ahead = [(flow, name) for flow, at in path[:-1] for name in self.step((flow, at)).targets]
        return frozenset[str]().union(*map(self.sent_from, [path[-1], *ahead]))

    def links(self, root: str) -> list[str]:
        return [step.flow.text for step in self.steps(root) if isinstance(step, ir.Link)]

    def _flows(self, root: str) -> list[ir.Flow]:
        flows = self.project.flows
        asking = (
            [patterns.COLLECT_INFORMATION] if self.collect_pattern and flows[root].collects else []
        )
        return [flows[n] for n in sorted(reachable([root, *asking], lambda it: flows[it].called))]

    def _looping(self, flow: str) -> set[str]:
        steps = self.project.flows[flow].steps
        return {name for ring in cycles(steps, lambda it: steps[it].targets) for name in ring}

    def _sent_from(self, start: ir.Place) -> frozenset[str]:
        def following(place: ir.Place) -> Iterator[ir.Place]:
            step = self.step(place)
            yield from ((place[0], name) for name in step.targets)
            yield from [self.start(step.flow.text)] if isinstance(step, ir.CallFlow) else ()

        steps = map(self.step, reachable([start], following))
        return frozenset(i.slot.text for s in steps if isinstance(s, ir.CallTool) for i in s.inputs)

    def _named_by(self, root: str) -> frozenset[str]:
        """Every action and response that a run may come to, follow-ups included."""
        names: set[str] = set()
        for step in self.steps(root):
            names.update(step.actions, step.responses)
            if isinstance(step, ir.Collect):
                rules = self.project.slots[step.slot.text].validation
                names.update(each.response.text for each in (rules.rejections if rules else ()))
            elif isinstance(step, ir.CallAgent):
                hooks = self.powers.of_hooks(step.agent.text)
                names.update(hooks.followups, hooks.responses)
            elif isinstance(step, ir.RunComputed):
                for context in self.contexts(root):
                    names.update(self.computed(step.template, context))
        return frozenset(self.with_followups(names))

    def may_pause(self, root: str) -> bool:
        """Whether a run may stop for good at any step, with nothing reset."""
        return any("pause" in power.events for power in self.python(root).values())

    def is_interrupted_by_search(self, step: ir.Step) -> bool:
        """A search that finds nothing has the project's own pattern run before the flow goes on."""
        if self.project.flows[patterns.CANNOT_HANDLE].is_default:
            return False
        names = self.computed(step.template, {}) if isinstance(step, ir.RunComputed) else ()
        return builtin_names.SEARCH in self.with_followups([*names, *step.actions])

    def with_followups(self, names: Iterable[str]) -> set[str]:
        def following(name: str) -> frozenset[str]:
            power = self.powers.of_action(name) if name in self.project.actions else Power()
            return power.followups | power.responses

        return reachable(names, following)

    def _python(self, root: str) -> dict[str, Power]:
        """The actions and the agents' hooks that a run may come to, by name."""
        actions = sorted(self.named_by(root) & self.project.actions.keys())
        agents = [s.agent.text for s in self.steps(root) if isinstance(s, ir.CallAgent)]
        found = {name: self.powers.of_action(name) for name in actions}
        return found | {name: self.powers.of_hooks(name) for name in agents}

    def contexts(self, root: str) -> Iterator[Context]:
        """What the frames of the patterns that ask for a slot may hold, in a run of `root`."""
        if root == patterns.VALIDATE_SLOT:
            asked: list[tuple[str, ir.Validation | ir.Collect | None]]
            asked = [(name, slot.validation) for name, slot in self.project.slots.items()]
            asked += ((it.slot, it.question) for all in self.answers.at_call.values() for it in all)
            for name, question in asked:
                if question:
                    yield {
                        "validate": name,
                        "refill_utter": question.ask or f"utter_ask_{name}",
                        "refill_action": question.ask_action or f"action_ask_{name}",
                    }
            return
        own = (
            s for f in self.flows(root) if f is not self.collect_pattern for s in f.steps.values()
        )
        for step in own:
            if isinstance(step, ir.RunComputed):
                yield {}
            elif isinstance(step, ir.Collect) and self.collect_pattern:
                yield collect_context(step)

    def computed(self, template: Template, context: Context) -> list[str]:
        """The actions and responses that a computed name may be."""
        known = (self.project.actions, self.project.responses, builtin_names.ACTIONS)
        if isinstance(text := _filled(template, context), str):
            return [text] if any(text in names for names in known) else []
        pattern = "".join(re.escape(p) if isinstance(p, str) else ".*" for p in text.pieces)
        return sorted({name for names in known for name in names if re.fullmatch(pattern, name)})


def collect_context(step: ir.Collect) -> Context:
    slot = step.slot.text
    return {
        "collect": slot,
        "utter": step.ask or f"utter_ask_{slot}",
        "collect_action": step.ask_action or f"action_ask_{slot}",
    }


def _filled(text: Text, context: Context) -> Text:
    if isinstance(text, str):
        return text
    pieces = [p if isinstance(p, str) else context.get(".".join(p.path), p) for p in text.pieces]
    texts = [piece for piece in pieces if isinstance(piece, str)]
    return "".join(texts) if texts == pieces else Template(tuple(pieces))


def bound(condition: Expression, context: Context) -> Expression:
    """`condition`, with what is known of `context` written into it."""

    def change(node: Expression) -> Expression:
        match node:
            case tree.Name(parts=("context", str(field))) if field in context:
                return as_literal(context[field]) or node
            case tree.Name():
                return replace(node, parts=tuple(_filled(part, context) for part in node.parts))
        return node

    return tree.rewrite(condition, change)
