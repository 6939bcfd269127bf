"""What running one thing does to a point of the proof, and whether the guarantee holds there."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import Literal, NamedTuple

from flowc import ir
from flowc.emit.tools import conversion
from flowc.ir.guarantees import ARGUMENT, means
from flowc.verify.powers import Power
from flowc.verify.runs import bound
from flowc.verify.sources import Sources
from flowc.verify.space import Cube
from flowc.verify.subject import Subject
from flowc.verify.traffic import OUTSIDE, Changes, Traffic
from flowc.verify.trail import Path, Target, Trail
from flowc_grammar.conditions import Expression
from flowc_runtime.errors import CallError
from flowc_runtime.spec import patterns
from flowc_runtime.spec.values import frozen
from flowc_runtime.tools import arguments

_WIPING = {"restart", "session_started", "session_ended"}
_NOT_AN_EFFECT = ("validate_", "action_ask_")


class Consent(IntEnum):
    """For the values that the slots have now."""

    NONE = 0
    ASKED = 1
    GIVEN = 2


class Point(NamedTuple):
    """A set of states of one run."""

    root: str
    path: Path
    cube: Cube
    targets: frozenset[Target] = frozenset()
    # "pausing" is a wait before the step; "waiting" is one inside it, and "woken" follows that.
    phase: Literal["arriving", "pausing", "waiting", "woken"] = "arriving"
    trail: Trail = Trail()
    consent: Consent = Consent.NONE
    seen: bool = False  # the guarantee's `after` has run in this session
    asked: bool = False  # the question of the `collect` step at which it stands has been sent


class Alarm(NamedTuple):
    """A place at which the proof cannot show that a key holds."""

    key: str
    root: str
    place: ir.Place | None


class Effects:
    def __init__(self, subject: Subject, sources: Sources) -> None:
        self.subject, self.sources, self.space = subject, sources, sources.space
        self.runs, self.project = subject.runs, subject.project
        self.traffic = Traffic()
        self.reached: set[str] = set()  # the runs in which `before` may be about to run
        self.alarms: set[Alarm] = set()
        self.resets = cache(self._resets)
        self._may_pause = cache(lambda root: bool(root) and self.runs.may_pause(root))
        self._by_users = sources.by_users()
        self._requires = cache(self._requires_in)
        self._opening = self._is_first(patterns.SESSION_START)

    def _resets(self, root: str) -> int:
        return self.sources.fields(self.project.flows[root].resets) if root else 0

    def _is_first(self, root: str) -> bool:
        """Whether the pattern runs only where a session opens, so with no flow in progress."""
        entering = (s for _, s in self.project.own_steps() if isinstance(s, ir.CallFlow | ir.Link))
        is_entered = any(step.flow.text == root for step in entering)
        triggers = {intent.text for intent in self.project.flows[root].triggers}
        is_plain = not is_entered and triggers <= {"session_start"}
        return is_plain and not any(step.waits for step in self.runs.steps(root))

    def change(self, point: Point, slot: str, mask: int) -> Point:
        """The slot is now in one of these classes, and may have another value than it had."""
        unchanged = mask == point.cube & self.space.field[slot] and self.space.is_one_value(
            slot, mask
        )
        consent = Consent.NONE if slot in self.subject.values and not unchanged else point.consent
        return point._replace(cube=self.space.put(point.cube, slot, mask), consent=consent)

    def widen(self, point: Point, values: int) -> Point:
        """Each slot keeps its value, or takes one of these."""
        for slot, field in self.space.field.items() if values else ():
            if values & field:
                point = self.change(point, slot, (point.cube | values) & field)
        return point

    def write(self, point: Point, slot: str, mask: int) -> Point:
        self.publish(point, mask)
        return self.change(point, slot, mask)

    def clear(self, point: Point, slot: str) -> Point:
        null = self.sources.null.get(slot)
        return self.write(point, slot, null) if null else point

    def publish(self, point: Point, values: int) -> None:
        """The run has written these. What it resets at its end, others see only while it waits."""
        root, traffic = point.root, self.traffic
        # What the pattern that validates writes is put down to the flow that it serves.
        borrowed = values & self.resets(root) if root != patterns.VALIDATE_SLOT else 0
        if root == patterns.SESSION_START and self._opening:
            traffic.leave(values, point.seen)
            return
        if self._may_pause(root):
            traffic.leave(values, point.seen)
        exposed = borrowed if self.runs.exposes_failures else 0
        written = sum(field for field in self.space.field.values() if values & field)
        traffic.add(root, point.seen, Changes(values & ~borrowed, exposed), point.cube & written)
        if root in (OUTSIDE, patterns.VALIDATE_SLOT):
            traffic.answers |= values

    def bar(self, point: Point) -> Point:
        """A call that no correction goes back past."""
        trail = point.trail._replace(barrier=len(point.trail.entries), sealed=True)
        return point._replace(trail=trail, targets=frozenset()) if is_users(point) else point

    def before(self, point: Point, name: str, server: str | None = None) -> Point:
        """Anything but a tool with arguments is about to run."""
        if not means(self.subject.guarantee.before, name, server):
            return point
        self._judge(point, [(point.cube, None, frozenset())], point.consent is Consent.GIVEN)
        return point._replace(consent=Consent.NONE)

    def after(self, point: Point, name: str, server: str | None = None) -> Point:
        if not means(self.subject.guarantee.after, name, server):
            return point
        self.traffic.after_runs = True
        return point._replace(seen=True)

    def before_call(self, point: Point, step: ir.CallTool) -> Point:
        tool, server = step.tool.text, step.server.text
        if not means(self.subject.guarantee.before, tool, server):
            return point
        cases: list[tuple[Cube, frozenset[str]]] = [(point.cube, frozenset())]
        read = {name.text for name in self.subject.guarantee.arguments}
        for parameter, slot in {i.param.text: i.slot.text for i in step.inputs}.items():
            if slot in self.space.field:
                same, converted = self._passing(step, parameter, slot)
                opaque = frozenset([parameter]) & read
                cases = [
                    (part, known | more)
                    for cube, known in cases
                    for mask, more in ((same, frozenset()), (converted, opaque))
                    for part in self.space.narrow(cube, slot, mask)
                ]
        place = point.path[-1]
        self._judge(point, [(c, place, o) for c, o in cases], point.consent is Consent.GIVEN)
        return point._replace(consent=Consent.NONE)

    def _passing(self, step: ir.CallTool, parameter: str, name: str) -> tuple[int, int]:
        """The classes that are sent as they are, and those that are converted. Others fail."""
        tool, slot = (
            self.project.lock.tool(step.server.text, step.tool.text),
            self.project.slots[name],
        )
        space, null = self.space, self.sources.null[name]
        if tool is None:
            return space.field[name], 0
        twins = (
            s
            for s in self.subject.calls
            if (s.tool.text, s.server.text) == (tool.name, step.server.text)
        )
        is_always_sent = all(any(i.param.text == parameter for i in s.inputs) for s in twins)
        failing = null if parameter in tool.parameters.required and is_always_sent else 0
        shape = tool.parameters.fields.get(parameter)
        kinds = shape.kinds - {"null"} if shape and not shape.is_any else frozenset()
        if not (convert := conversion(slot, kinds, name in self.runs.booleans.only)):
            return space.field[name] & ~failing, 0
        same = converted = 0
        for bit, each in space.classes[name].items():
            # Of a range, only the whole numbers become integers.
            value = round(each.value) if each.whole and not each.exact else each.value
            try:
                is_same = frozen(getattr(arguments, convert)(value)) == frozen(value)
                same, converted = same | bit * is_same, converted | bit * (not is_same)
            except CallError:
                converted |= bit * (isinstance(value, str) and not each.exact)
        return same & ~failing, converted

    def before_agents_call(self, point: Point, agent: ir.Agent, tool: str, server: str) -> None:
        locked, cube = self.project.lock.tool(server, tool), point.cube
        for name in dict.fromkeys(each.text for each in self.subject.guarantee.arguments):
            if locked and (shape := locked.parameters.fields.get(name)):
                slot = ARGUMENT + name
                absent = 0 if name in locked.parameters.required else self.sources.null[slot]
                cube = self.space.put(cube, slot, self.sources.within(slot, shape) | absent)
        asks = isinstance(agent, ir.ReActAgent) and any(
            means(it, tool, server) for it in agent.confirm
        )
        self._judge(point, [(cube, None, frozenset())], asks)

    def _judge(
        self,
        point: Point,
        cases: list[tuple[Cube, ir.Place | None, frozenset[str]]],
        confirmed: bool,
    ) -> None:
        guarantee, failing = self.subject.guarantee, []
        place = point.path[-1] if point.path else None
        for cube, call, opaque in cases:
            requires = self._requires(place and place[0], call, opaque)
            failing += ["requires"] if requires and self.space.split(cube, requires)[1] else []
        if cases:
            self.reached.add(point.root)
            failing += ["after"] if guarantee.after and not point.seen else []
            failing += ["confirmed"] if guarantee.confirmed and not confirmed else []
        self.alarms.update(Alarm(key, point.root, place) for key in failing)

    def _requires_in(
        self, flow: str | None, call: ir.Place | None, opaque: frozenset[str]
    ) -> Expression | None:
        requires = self.subject.requires
        if call and isinstance(step := self.runs.step(call), ir.CallTool):
            requires = self.subject.requires_at(step, opaque)
        return requires and bound(requires, {"flow_id": flow} if flow else {})

    def say(self, point: Point, response: str) -> Point:
        return self.after(self.before(point, response), response)

    def run(self, point: Point, name: str, *, is_effect: bool = True) -> list[Point]:
        """An action, or a response by a computed name, and all that may follow it up."""
        return self._follow([(point, name, is_effect)], [])

    def hooks(self, point: Point, power: Power) -> list[Point]:
        done, followups = self._use(point, power)
        return self._follow(followups, done)

    def _follow(self, pending: list[tuple[Point, str, bool]], done: list[Point]) -> list[Point]:
        met = set()
        while pending:
            if (work := pending.pop()) in met:
                continue
            met.add(work)
            point, name, is_effect = work
            if name in self.project.actions:
                # The session's own action runs once a turn, and is skipped after that.
                done += [point] if name == "action_session_start" else []
                point = self.before(point, name)
                if is_effect and name in self.project.settings.unrepeatable_actions:
                    point = self.bar(point)
                power = self.runs.powers.of_action(name)
                finished, followups = self._use(point, power, name)
                done += finished
                pending += followups
            elif name in self.project.responses:
                done.append(self.say(point, name))
            else:
                done += self._builtin(point, name)
        return list(dict.fromkeys(done))

    def _use(
        self, point: Point, power: Power, name: str = ""
    ) -> tuple[list[Point], list[tuple[Point, str, bool]]]:
        """The points at which the flow may go on, and the follow-ups that may run first."""
        sources, guarantee = self.sources, self.subject.guarantee
        values = sources.fields(power.fills) | sum(sources.null.get(s, 0) for s in power.clears)
        values |= sources.initial if "reset_slots" in power.events else 0
        self.publish(self.after(point, name), values)  # an action that fails sets no slot
        points = [point := self.widen(point, values)]
        if guarantee.before.text in power.responses:  # which it may send more than once
            points.append(
                self.before(self.before(point, guarantee.before.text), guarantee.before.text)
            )
        if guarantee.after and guarantee.after.text in power.responses:
            points += [self.after(each, guarantee.after.text) for each in points]
        points = [self.after(each, name) for each in points]
        if power.events:  # it may stop the conversation here, with nothing reset
            self.traffic.leave(point.cube & sources.fields(sources.slots), point.seen)
        wiped = []
        if power.events & _WIPING:
            fresh = self.widen(point, sources.initial)._replace(consent=Consent.NONE, seen=False)
            self.traffic.leave(values, False)
            wiped = [fresh]
        followups = [
            (each, followup, not followup.startswith(_NOT_AN_EFFECT))
            for each in (*points, *wiped)
            for followup in sorted(power.followups)
        ]
        return points + (wiped if "session_started" in power.events else []), followups

    def _builtin(self, point: Point, name: str) -> Iterator[Point]:
        match name:
            case "action_restart" | "action_hangup":
                return
            case "action_cancel_flow" if is_users(point):
                return
            case "action_session_start":  # unless the session has begun in this very turn
                is_kept = self.project.settings.carry_over_slots
                fresh = point if is_kept else self.widen(point, self.sources.initial)
                fresh = self.widen(fresh, self.sources.fields(["session_started_metadata"]))
                yield fresh._replace(consent=Consent.NONE, seen=False)
            case "action_clean_stack":  # the other flows go at once, and their slots are reset
                point = self.widen(point, self.traffic.by_all(point.seen).any)
            case "action_correct_flow_slot" if point.root == patterns.CORRECTION:
                point = self.widen(point, self._by_users)
            case "action_run_slot_rejections" if point.root == patterns.VALIDATE_SLOT:
                asked = (context["validate"] for context in self.runs.contexts(point.root))
                validated = (name for name, slot in self.project.slots.items() if slot.validation)
                checked = {*asked, *validated}.intersection(self.sources.slots)
                point = self.widen(point, sum(map(self.sources.answers, checked)))
            case "action_reset_routing":
                self.publish(point, self.sources.initial)
                point = self.widen(point, self.sources.initial)
        yield point

    def branch(self, point: Point, condition: Expression) -> tuple[list[Point], list[Point]]:
        holding, failing = self.space.split(point.cube, condition)
        return _with(point, holding), _with(point, failing)


def is_users(point: Point) -> bool:
    """Whether the running step belongs to a user's flow, and so is on its trail."""
    in_pattern = any(flow == patterns.COLLECT_INFORMATION for flow, _ in point.path)
    return bool(point.root) and not patterns.is_pattern(point.root) and not in_pattern


def _with(point: Point, cubes: Iterable[Cube]) -> list[Point]:
    return [point._replace(cube=cube) for cube in cubes]
