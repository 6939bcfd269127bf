"""The proof: every step of every run that matters, over sets of states, until nothing is new.

docs/guarantees.md has the argument for why this leaves no conversation out.
"""

import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from flowc import ir
from flowc.ir.guarantees import ARGUMENT
from flowc.verify import trail
from flowc.verify.effects import Alarm, Consent, Effects, Point, is_users
from flowc.verify.runs import Context, bound, collect_context
from flowc.verify.sources import Sources
from flowc.verify.subject import Subject
from flowc.verify.traffic import OUTSIDE, Changes
from flowc.verify.trail import Entry, Path, Trail
from flowc.verify.waiting import Resumption, Waiting, standing, tests
from flowc_grammar.conditions import Expression
from flowc_runtime.engine.collecting import STRICT_TYPES
from flowc_runtime.spec import patterns
from flowc_runtime.spec.program import Program

Points = Iterator[Point]
_RESET_BY_ANY_MESSAGE = "consecutive_silence_timeouts"
_IN_A_COLLECT_PATTERN = ir.Say | ir.RunAction | ir.RunComputed | ir.Listen | ir.SetSlots | ir.Noop


class Obstacle(Exception):
    """The proof cannot be finished. The message says why, and what the author can do."""


class Proof(NamedTuple):
    """With no alarms the guarantee holds; with nothing `reached`, only because it never applies."""

    reached: list[str]  # the flows in whose runs `before` may be about to run
    alarms: list[Alarm]
    writers: list[str]  # a few flows that between them make every change to the tracked slots


def prove(
    subject: Subject, program: Program, slots: Collection[str], deadline: float, most: int
) -> Proof:
    """Tracks `slots`. Raises `Obstacle` at the `deadline`, or past `most` sets of states."""
    return Prover(subject, program, slots).prove(deadline, most)


class Prover:
    def __init__(self, subject: Subject, program: Program, slots: Collection[str]) -> None:
        self._subject, self._runs, self._project = subject, subject.runs, subject.project
        asked = filter(None, [subject.requires, *map(subject.requires_at, subject.calls)])
        self._sources = Sources(self._runs, slots, asked, subject.parameters())
        self._space = self._sources.space
        self.effects = Effects(subject, self._sources)
        self.waiting = Waiting(self.effects, program)
        self._tracked = frozenset(self._sources.slots)
        self._arguments = self._sources.fields(s for s in slots if s.startswith(ARGUMENT))
        self._entry = cache(self._entry_for)
        self._bound = cache(self._bind)

    def prove(self, deadline: float, most: int) -> Proof:
        effects, traffic = self.effects, self.effects.traffic
        roots = self._subject.bearing_on(self._tracked)
        self._relevant = set(roots)
        assumed = [*self._project.assumptions.application_sets, "session_started_metadata"]
        traffic.leave(self._sources.initial | self._sources.fields(assumed), False)
        outside = self._sources.by_users() | self._sources.fields(assumed[:-1])
        outside |= self._sources.initial & self._sources.fields([_RESET_BY_ANY_MESSAGE])
        traffic.add(OUTSIDE, False, Changes(outside))
        before = None
        while before != (
            before := (traffic.summary(), sum(map(len, self.waiting.in_loops.values())))
        ):
            if (
                self._project.settings.carry_over_slots
                or "action_session_start" in self._project.actions
            ):
                traffic.leave(traffic.found[True], False)
            self._outside_flows()
            self._explore([p for root in roots for p in self._starts(root)], deadline, most)
        writers, known = [], Changes()
        for root in sorted(roots, key=lambda it: len(self._project.flows[it].steps)):
            own = traffic.writers[root, True]
            if own.lasting & ~known.lasting or own.borrowed & ~known.borrowed:
                writers.append(root)
                known = Changes(own.lasting | known.lasting, own.borrowed | known.borrowed)
        return Proof(sorted(effects.reached), sorted(effects.alarms, key=repr), writers)

    def _explore(self, starts: Iterable[Point], deadline: float, most: int) -> None:
        known: dict[Point, dict[int, frozenset[trail.Target]]] = defaultdict(dict)
        pending, count = deque(starts), 0
        while pending:
            point = pending.popleft()
            cubes = known[point._replace(cube=0, targets=frozenset())]
            if any(not point.cube & ~c and point.targets <= t for c, t in cubes.items()):
                continue
            targets = cubes[point.cube] = point.targets | cubes.get(point.cube, frozenset())
            if (count := count + 1) > most:
                raise Obstacle(
                    f"`{point.root}` has too many ways through it to follow;"
                    " check the values again just before the step, or split the flow"
                )
            if time.monotonic() > deadline:
                raise Obstacle("the time ran out; allow more with `--time-limit`")
            pending.extend(self._step(point._replace(targets=targets)))

    def _idle(self, root: str) -> Points:
        """Wherever a conversation may stand when something new begins."""
        traffic = self.effects.traffic
        for seen in (False, True) if traffic.after_runs else (False,):
            yield Point(
                root, (), self._space.cube(traffic.found[seen] | self._arguments), seen=seen
            )

    def _outside_flows(self) -> None:
        """What the engine runs by itself, whichever flow is in progress."""
        effects = self.effects
        rules = (slot.validation for slot in self._project.slots.values() if slot.validation)
        rejections = [each for rule in rules for each in rule.rejections]
        for point in self._idle(OUTSIDE):
            for name in self._runs.every_turn:
                effects.run(point, name)
            for condition, response in rejections:
                for rejected in effects.branch(point, _tree(condition))[0]:
                    effects.say(rejected, response.text)
            if "action_session_start" in self._project.actions:
                opening = point._replace(root=patterns.SESSION_START, seen=False)
                effects.run(opening, "action_session_start")

    def _starts(self, root: str) -> Points:
        for idle in self._idle(root):
            yield from self._started(idle, root)

    def _restarts(self, point: Point) -> Points:
        """A message cancels the flow and starts it: its guard is tried before its slots are reset."""
        effects, root = self.effects, point.root
        if (resets := effects.resets(root)) and isinstance(self._guard(root), ir.Condition):
            for layer in self.waiting.layers(Point(root, (), point.cube, seen=point.seen)):
                now = effects.widen(layer, self.waiting.changes(layer).any)
                yield from self._started(now, root, self._sources.initial & resets)

    def _guard(self, root: str) -> ir.Condition | bool:
        flow = self._project.flows[root]
        return True if flow.is_pattern or flow.triggers else flow.guard

    def _started(self, point: Point, root: str, reset: int = 0) -> Points:
        """One message may start several flows, so others may run between a guard and its flow."""
        if isinstance(guard := self._guard(root), bool):
            allowed = [point] if guard else []
        else:
            allowed = self.effects.branch(point, _tree(guard))[0]
        for queued in (layer for each in allowed for layer in self.waiting.layers(each)):
            yield self._begin(self.effects.widen(queued, self._meanwhile(queued) | reset), root)

    def _meanwhile(self, queued: Point) -> int:
        """What may be written while a flow waits to start. A link may run it a second time."""
        traffic, root = self.effects.traffic, queued.root
        is_linked = len(self._subject.leading_to([root])) > 1
        if self._runs.anything_waits:
            return (traffic.by_all(queued.seen) if is_linked else self.waiting.changes(queued)).any
        changes = traffic.answers  # no message or application comes between guard and flow
        for (writer, seen), each in list(traffic.writers.items()):
            if writer != OUTSIDE and (is_linked or writer != root) and seen == queued.seen:
                changes |= each.any
        return changes

    def _begin(self, point: Point, root: str) -> Point:
        resets = self.effects.resets(root)
        self.effects.traffic.add(root, False, Changes(0, self._sources.initial & resets))
        point = point._replace(root=root, path=(self._runs.start(root),), phase="arriving")
        return self.waiting.without_answers(point._replace(targets=frozenset(), asked=False))

    def _step(self, point: Point) -> Points:
        if point.phase in ("waiting", "pausing"):
            yield from self._resume(self.waiting.wait(point))
            yield from self._restarts(point)
            return
        effects, step = self.effects, self._runs.step(point.path[-1])
        if point.path[-1][0] == patterns.COLLECT_INFORMATION and not isinstance(
            step, _IN_A_COLLECT_PATTERN
        ):
            raise Obstacle(
                f"`{patterns.COLLECT_INFORMATION}` has a step that collects, calls or links, which"
                " the proof does not follow; keep it to actions, `set_slots` and branches"
            )
        done: Iterable[Point] = [point]
        match step:
            case ir.Collect():
                yield from self._collect(point, step)
                return
            case ir.CallAgent():
                yield from self._delegate(point, step)
                return
            case ir.CallFlow():
                if any(flow == step.flow.text for flow, _ in point.path):
                    raise Obstacle(
                        f"`{step.flow.text}` calls itself, so its stack has no bound;"
                        " make that a loop with `next`"
                    )
                yield point._replace(path=(*point.path, self._runs.start(step.flow.text)))
                return
            case ir.Link():
                yield from self._link(point, step.flow.text)
                return
            case ir.Listen() if point.phase == "arriving":
                yield point._replace(phase="waiting")
                return
            case ir.Say():
                done = [effects.say(point, step.response.text)]
            case ir.RunAction():
                done = self._run(point, step.action.text)
            case ir.RunComputed():
                done = self._run_computed(point, step)
            case ir.SetSlots():
                for slot, value, _ in step.assignments:
                    if slot.text in self._tracked:
                        point = effects.write(point, slot.text, self._space.of(slot.text, value))
                done = [point]
            case ir.CallTool():
                yield from self._refusals(point)
                done = self._call(point, step)
        for each in done:
            yield from self._leave(self._record(each))
            if self._runs.is_interrupted_by_search(step):
                yield from self._interrupted(each)

    def _interrupted(self, point: Point) -> Points:
        """A pattern runs as the step ends: before its caller's branches, and before the next step."""
        self.waiting.publish(point)
        for layer in self.waiting.layers(point):
            changed = self.effects.widen(layer, self.waiting.changes(layer).any)
            yield from (p._replace(phase="pausing") for p in self._leave(self._record(changed)))

    def _resume(self, resumptions: Iterable[Resumption]) -> Points:
        for point, branches_only in resumptions:
            yield from self._leave(point) if branches_only else [point]

    def _leave(self, point: Point) -> Points:
        """Take the branches of the step at which `point` stands."""
        flow, step = point.path[-1][0], self._runs.step(point.path[-1])
        is_asking = flow == patterns.COLLECT_INFORMATION
        left = [point._replace(phase="arriving", asked=point.asked and is_asking)]
        for number, edge in enumerate(step.edges):
            taking, rest = left, []
            if edge.condition:
                test = self._bound(point.path[-2:], number) if is_asking else _tree(edge.condition)
                halves = [self.effects.branch(each, test) for each in left]
                taking, rest = ([p for half in halves for p in half[side]] for side in (0, 1))
            for each in taking:
                if edge.target is not None:
                    yield each._replace(path=(*point.path[:-1], (flow, edge.target)))
                elif is_asking:
                    yield from self._asked_by_pattern(each._replace(path=point.path[:-1]))
                elif point.path[1:]:
                    yield from self._leave(self._record(each._replace(path=point.path[:-1])))
            left = rest

    def _bind(self, path: Path, edge: int) -> Expression:
        condition = self._runs.step(path[-1]).edges[edge].condition
        return bound(_tree(condition), self._context(path))

    def _context(self, path: Path) -> Context:
        is_asking = path[-1][0] == patterns.COLLECT_INFORMATION
        step = self._runs.step(path[-2]) if is_asking else None
        return collect_context(step) if isinstance(step, ir.Collect) else {}

    def _record(self, point: Point) -> Point:
        if not is_users(point) or (found := self._entry(point.root, point.path)) is None:
            return point
        entry, is_target = found
        if entry.shows and not point.asked:
            entry = entry._replace(shows=frozenset())
        in_loop = self._runs.is_in_loop(point.path)
        if in_loop and self.waiting.comes_again(self._runs.step(point.path[-1])):
            self.waiting.in_loops[point.root].add(point.path)
        if in_loop or entry.matters:
            kept, targets = trail.record(point.trail, point.targets, entry)
            return point._replace(trail=kept, targets=targets)
        target = {(len(point.trail.entries), point.path)} if is_target else set()
        return point._replace(targets=point.targets | target)

    def _entry_for(self, root: str, path: Path) -> tuple[Entry, bool] | None:
        """A step's entry on the trail, and whether a correction can come back to it."""
        step, runs = self._runs.step(path[-1]), self._runs
        uses, writes = {slot.text for slot in tests(step)}, {slot.text for slot in step.writes}
        is_recorded = bool(uses or writes) or isinstance(step, ir.Collect | ir.CallAgent)
        entry, names = Entry(path), list(step.actions)
        match step:
            case ir.Collect():
                writes, names = set(), []
                collects = step.slot.text if step.slot.text in self._tracked else None
                shows = self.waiting.shown_by(path[-1]) if runs.is_confirmation(step) else None
                entry = Entry(path, collects, shows=shows)
            case ir.CallTool():
                is_recorded |= bool(step.inputs) or not runs.is_repeatable(step)
                uses.update(i.slot.text for i in step.inputs if runs.is_repeatable(step))
            case ir.CallAgent():
                hooks = runs.powers.of_hooks(step.agent.text)
                entry, names = Entry(path, is_agent=True), list(hooks.followups)
                writes.update(self._tracked if hooks.events else hooks.fills | hooks.clears)
            case ir.RunComputed():
                names = runs.computed(step.template, {})
        for name in runs.with_followups(names):
            if name in self._project.actions:
                power, is_recorded = runs.powers.of_action(name), True
                writes.update(self._tracked if power.events else power.fills | power.clears)
            elif name in ("action_reset_routing", "action_session_start"):
                writes, is_recorded = set(self._tracked), True
        entry = entry._replace(
            writes=self._tracked & writes,
            uses=self._tracked & uses,
            assigns=isinstance(step, ir.SetSlots),
        )
        is_target = self.waiting.comes_again(step) or self.waiting.is_left_anew(root, step)
        return (entry, is_target) if is_recorded else None

    def _run(self, point: Point, name: str, *, is_effect: bool = True) -> Iterable[Point]:
        is_asking = point.path[-1][0] == patterns.COLLECT_INFORMATION
        step = self._runs.step(point.path[-2]) if is_asking else None
        is_own = name in self._project.actions
        if name == "action_run_slot_rejections" and isinstance(step, ir.Collect) and not is_own:
            return self._check(point, step)
        return self.effects.run(point, name, is_effect=is_effect)

    def _run_computed(self, point: Point, step: ir.RunComputed) -> Points:
        contexts: Iterable[Context] = [self._context(point.path)]
        if point.path[-1][0] == patterns.VALIDATE_SLOT:
            contexts = [*self._runs.contexts(patterns.VALIDATE_SLOT)]
        question = self._runs.step(standing(point)[-1])
        for context in contexts:
            names = self._runs.computed(step.template, context)
            is_known = all(".".join(each.path) in context for each in step.template.placeholders)
            yield from [] if names and is_known else [point]
            for name in names:
                asking = point
                if isinstance(question, ir.Collect) and name == (
                    question.ask or question.ask_action
                ):
                    asking = self._asking(point, question)._replace(asked=not question.ask_action)
                is_effect = not name.startswith(("validate_", "action_ask_"))
                yield from self._run(asking, name, is_effect=is_effect)

    def _collect(self, point: Point, step: ir.Collect) -> Points:
        effects, slot, arriving = self.effects, step.slot.text, point.phase == "arriving"
        if arriving:
            if is_users(point):
                kept, targets = trail.outdate(point.trail, point.targets, point.path)
                point = point._replace(trail=kept, targets=targets)
            if step.ask_before_filling:
                point = effects.clear(point, slot)
        if self._runs.collect_pattern:
            yield self._enter_pattern(point)
            return
        checked = list(self._check(point, step, empty=arriving and step.ask_before_filling))
        for value, is_filled in ((p, f) for p in checked for f in (True, False)):
            if is_filled and arriving and step.ask_before_filling and not self._fills(step):
                continue
            validated = (
                effects.run(value, step.validate, is_effect=False) if step.validate else [value]
            )
            for each in (part for p in validated for part in self._filled(p, slot, is_filled)):
                if is_filled:
                    yield from self._leave(self._record(each))
                    continue
                each = each._replace(phase="waiting")
                yield from [] if arriving else [each]  # the old question has been said again
                if step.ask or step.ask_action:
                    each = self._asking(each, step)._replace(asked=True)
                each = effects.say(each, step.ask) if step.ask else each
                yield from (
                    effects.run(each, step.ask_action, is_effect=False)
                    if step.ask_action
                    else [each]
                )

    def _fills(self, step: ir.Collect) -> bool:
        """Whether its own action may answer the question before it is asked."""
        names = (
            self._runs.with_followups(filter(None, [step.validate])) & self._project.actions.keys()
        )
        powers = map(self._runs.powers.of_action, names)
        return any(step.slot.text in power.fills or power.events for power in powers)

    def _filled(self, point: Point, slot: str, is_filled: bool) -> list[Point]:
        if slot not in self._tracked:
            return [point]
        null = self._sources.null[slot]
        mask = self._space.field[slot] & ~null if is_filled else null
        return [point._replace(cube=cube) for cube in self._space.narrow(point.cube, slot, mask)]

    def _asking(self, point: Point, step: ir.Collect) -> Point:
        is_watched = step.slot.text == self._subject.by
        return point._replace(consent=Consent.ASKED) if is_watched else point

    def _enter_pattern(self, point: Point) -> Point:
        start = self._runs.start(patterns.COLLECT_INFORMATION)
        return point._replace(path=(*point.path, start), phase="arriving")

    def _asked_by_pattern(self, point: Point) -> Points:
        """The project's own `pattern_collect_information` has ended."""
        step, pattern = self._runs.step(point.path[-1]), self._runs.collect_pattern
        assert isinstance(step, ir.Collect) and pattern
        resets = self._sources.fields(pattern.resets)
        restored = (self._sources.initial | self.waiting.changes(point).borrowed) & resets
        self.effects.publish(point, restored)
        point = self.effects.widen(point, restored)
        yield from map(self._enter_pattern, self._filled(point, step.slot.text, False))
        for filled in self._filled(point, step.slot.text, True):
            yield from self._leave(self._record(filled))

    def _check(self, point: Point, step: ir.Collect, empty: bool = False) -> Points:
        """Hold the slot to its type and its rejections. What fails is cleared."""
        effects, name = self.effects, step.slot.text
        slot = self._project.slots[name]
        yield from [point] if empty else self._filled(point, name, False)
        left = [] if empty else self._filled(point, name, True)
        if left and name in self._tracked and slot.type in STRICT_TYPES:
            typed, field = self._sources.typed(name), self._space.field[name]
            cube = left[0].cube
            left = [point._replace(cube=it) for it in self._space.narrow(cube, name, typed)]
            if cube & field & ~typed:
                left.append(effects.write(point, name, typed))
                yield effects.clear(point, name)
        for rejection in (
            *(slot.validation.rejections if slot.validation else ()),
            *step.rejections,
        ):
            halves = [effects.branch(each, _tree(rejection.condition)) for each in left]
            for rejected in (each for half in halves for each in half[0]):
                yield effects.clear(effects.say(rejected, rejection.response.text), name)
            left = [each for half in halves for each in half[1]]
        limits = self._runs.answers.at_question.get(standing(point)[-1], ())
        for each in left:
            yield from [effects.clear(each, name)] if limits else []
            if limits and name in self._tracked:
                cubes = self._space.narrow(each.cube, name, self._sources.accepted(name, limits))
                yield from (each._replace(cube=cube) for cube in cubes)
            else:
                yield each

    def _refusals(self, point: Point) -> Points:
        """A value that the tool's schema refuses is asked for again."""
        slots = [it.slot for it in self._runs.answers.at_call.get(point.path[-1], ()) if it.schema]
        if not (slots and is_users(point)):
            return
        yield from self._resume(self.waiting.wait(point, others=False))
        unasked = (not self._runs.is_collected_before(point.path[-1], slot) for slot in slots)
        if point.trail.looped or any(unasked):
            yield point._replace(phase="pausing")

    def _call(self, point: Point, step: ir.CallTool) -> Points:
        effects = self.effects
        point = effects.before_call(point, step)
        point = point if self._runs.is_repeatable(step) else effects.bar(point)
        finished = effects.after(point, step.tool.text, step.server.text)
        for each, failed in [(finished, False), (point, True)][: 1 + step.handles_errors]:
            for output in step.outputs:
                if (slot := output.slot.text) in self._tracked:
                    each = effects.write(each, slot, self._sources.result(step, output, failed))
            yield each

    def _delegate(self, point: Point, step: ir.CallAgent) -> Points:
        effects, guarantee = self.effects, self._subject.guarantee
        name = step.agent.text
        agent, power = self._project.agents[name], self._runs.powers.of_hooks(name)
        if point.phase == "arriving":
            point = effects.before(point, name)
        values = sum(self._sources.answers(slot) for slot in self._tracked & {*step.exit_slots})
        effects.publish(point, values)
        working, pending = set(), [effects.widen(point, values)._replace(phase="waiting")]
        while pending:  # its hooks and its tools, in any order and any number of times
            if (each := pending.pop()) not in working:
                working.add(each)
                pending += (effects.widen(it, values) for it in effects.hooks(each, power))
                pending += [effects.bar(each)] if isinstance(agent, ir.ReActAgent) else []
                called = self._subject.tools_of(name, guarantee.after)
                pending += (effects.after(each, *tool) for tool in called)
        for each in sorted(working, key=repr):
            for tool, server in self._subject.tools_of(name, guarantee.before):
                effects.before_agents_call(each, agent, tool, server)
            yield each
            finished = [effects.after(each, name)]
            if isinstance(agent, ir.ReActAgent) and agent.module is None:
                for condition in step.exit_if:
                    finished = [
                        p for it in finished for p in effects.branch(it, _tree(condition))[0]
                    ]
            yield from (p for it in finished for p in self._leave(self._record(it)))

    def _link(self, point: Point, flow: str) -> Points:
        """A link ends the run, its callers too. Its yes and its kept slots go on to the next."""
        if flow not in self._relevant:
            return
        effects, changes = self.effects, self.waiting.changes(point)
        resets = set(self._project.flows[point.root].resets)
        live = (entry for entry in point.trail.entries if entry.shows and not entry.outdated)
        shown = frozenset(s for entry in live for s in entry.shows or ()) - resets
        if patterns.is_pattern(flow):
            shown = frozenset()
        if point.trail.sealed or point.trail.looped:  # what came too late holds from now on
            held = self._subject.held_by(point.root) | {*self._project.flows[point.root].collects}
            late = self.waiting.changes(point).lasting & self._sources.fields(held - shown)
            point = effects.widen(point, late)
        for slot in sorted(self._tracked & resets):
            restored = (self._sources.initial | changes.any) & self._space.field[slot]
            point = effects.change(point, slot, restored)
        handed_on = (
            Trail((Entry((), shows=shown),), 1, True) if shown else Trail(sealed=point.trail.sealed)
        )
        yield self._begin(point._replace(trail=handed_on), flow)


def _tree(condition: ir.Condition | bool | None) -> Expression:
    assert isinstance(condition, ir.Condition) and condition.tree, "it has been checked"
    return condition.tree
