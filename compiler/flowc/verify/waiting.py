"""All that may happen to a run while it waits: answers, other flows' writes, corrections."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from flowc import ir
from flowc.facts.questions import filled_into
from flowc.verify.effects import Consent, Effects, Point
from flowc.verify.traffic import Changes
from flowc.verify.trail import SILENTLY, Path
from flowc_runtime.spec import flow as compiled
from flowc_runtime.spec import patterns
from flowc_runtime.spec.guarantees import agrees
from flowc_runtime.spec.program import Program

Deadlines = Mapping[str, tuple[float, int]]  # by slot, with the values that it may change to
Resumption = tuple[Point, bool]  # with true, only the branches of its step come again


class Waiting:
    def __init__(self, effects: Effects, program: Program) -> None:
        self._effects, self._program = effects, program
        self._subject, self._sources, self._space = effects.subject, effects.sources, effects.space
        self._runs, self._project = effects.runs, effects.project
        self.in_loops: dict[str, set[Path]] = defaultdict(set)  # what each run has passed there
        self.compiled = cache(self._compiled)
        self._collected = cache(lambda root: frozenset(self._project.flows[root].collects))
        self._sent_later = cache(self._runs.sent_later)
        self.shown_by = cache(self._shown_by)
        self._is_open = cache(self._may_be_filled)
        self._must_pass = cache(self._leads_to)
        flows = self._project.flows.values()
        self._borrowable = self._sources.fields(name for flow in flows for name in flow.resets)
        steps = (step for flow in flows for step in flow.steps.values())
        answers = [
            s.slot.text
            for s in steps
            if isinstance(s, ir.Collect) and self._runs.is_confirmation(s)
        ]
        self._confirming = self._sources.fields(answers)
        self._has_one_asker = sum(self._subject.by in flow.collects for flow in flows) == 1

    def changes(self, point: Point) -> Changes:
        """What others may write. A flow is in progress only once, so it is not one of them."""
        traffic = self._effects.traffic
        if patterns.is_pattern(point.root) or not self._runs.cancels_for_sure:
            lasting, borrowed = traffic.by_all(point.seen)
        else:
            lasting, borrowed = traffic.by_others(point.root, point.seen)
        # A flow that runs only for a user who is logged out cannot log one out.
        safe = sum(it for it in self._space.field.values() if traffic.is_left_alone(it, point.cube))
        return Changes(lasting & ~safe, borrowed & ~safe)

    def layers(self, point: Point) -> list[Point]:
        """Meanwhile another flow may run the guarantee's `after`."""
        may_run = self._effects.traffic.after_runs and not point.seen
        return [point, point._replace(seen=True)] if may_run else [point]

    def without_answers(self, point: Point) -> Point:
        """A yes that another flow has had is hidden from this one."""
        hidden = self._confirming & self.changes(point).borrowed
        taken = {entry.collects for entry in point.trail.entries}
        slots = (s for s in self._sources.slots if self._space.field[s] & hidden and s not in taken)
        return self._effects.widen(point, sum(map(self._sources.null.__getitem__, slots)))

    def wait(self, point: Point, *, others: bool = True) -> Iterator[Resumption]:
        """Without `others`, only the run's own tool has refused a value."""
        here = standing(point)
        step = self._runs.step(here[-1])
        question = step if isinstance(step, ir.Collect) and point.phase == "waiting" else None
        if others:
            self.publish(point)
        for layer in self.layers(point) if others else [point]:
            for answered in self._answers(layer, question):
                deadlines = self._deadlines(answered, here, question, others)
                if others:
                    woken = self._changed(answered, deadlines, SILENTLY)
                    if not (question and question.slot.text == self._subject.by):
                        woken = self.without_answers(woken)
                    is_inside = point.phase == "waiting"
                    yield woken._replace(phase="woken" if is_inside else "arriving"), False
                if not patterns.is_pattern(point.root):
                    yield from self._corrections(answered, here, question, deadlines)

    def publish(self, point: Point) -> None:
        """What other flows see of it, and may see again when it takes its own values back."""
        root, sources = point.root, self._sources
        held = sources.fields(self._subject.held_by(root) | self._collected(root))
        values = point.cube & (self._effects.resets(root) | held & self._borrowable)
        if point.trail.sealed or point.trail.looped:  # a change may come too late, and be put off
            lasting = self.changes(point._replace(seen=True)).lasting
            changing = sources.fields(s for s in sources.slots if lasting & self._space.field[s])
            values |= point.cube & held & changing
            self._effects.traffic.add(root, False, Changes(0, self.changes(point).lasting & held))
            self._effects.traffic.add(root, True, Changes(0, lasting & held))
        self._effects.traffic.add(root, point.seen, Changes(0, values))

    def _answers(self, point: Point, question: ir.Collect | None) -> Iterator[Point]:
        slot = question.slot.text if question else ""
        if slot not in self._space.field:
            yield point
            return
        effects, answers = self._effects, self._sources.answers(slot)
        if slot != self._subject.by:
            yield effects.widen(point, answers)
            return
        yes = answers & self._space.where(slot, lambda each: agrees(each.value))
        unsure = self._space.where(slot, lambda c: not c.exact and isinstance(c.value, str))
        given = Consent.GIVEN if point.consent else Consent.NONE
        if agreeing := yes | answers & unsure:
            yield effects.change(point._replace(consent=given), slot, agreeing)
        point = point._replace(consent=min(point.consent, Consent.ASKED))
        yield effects.change(point, slot, answers & ~yes | point.cube & self._space.field[slot])

    def _deadlines(
        self, point: Point, here: Path, question: ir.Collect | None, others: bool
    ) -> Deadlines:
        changes, trail, found = self.changes(point), point.trail, {}
        confirming = question is not None and self._runs.is_confirmation(question)
        shown = trail.shown() | (self.shown_by(here[-1]) if confirming and point.asked else set())
        relied = trail.assigned() | self._sent_later(here)
        collected = self._collected(point.root)
        for slot in self._sources.slots:
            field, null = self._space.field[slot], self._sources.null[slot]
            is_own = slot in shown or slot in relied or slot in collected
            if not others:
                values = null if slot in relied and slot in collected else 0
            elif patterns.is_pattern(point.root) or not is_own:
                found[slot] = SILENTLY, changes.any & field
                continue
            else:
                values = changes.lasting & field
            if question and slot == question.slot.text:
                found[slot] = (
                    SILENTLY,
                    values if others and self._is_open(point.root, here[-1]) else 0,
                )
                if others and (mapped := self._effects.traffic.answers & field):
                    booleans = self._space.where(slot, lambda each: isinstance(each.value, bool))
                    found[slot] = SILENTLY, found[slot][1] | mapped | booleans
                continue
            may_be_early = slot in collected and point.cube & null
            if others and may_be_early and self._is_for_next_round(point, here, slot):
                found[slot] = SILENTLY, values
                continue
            relied_on = slot in shown or (slot in relied and not may_be_early)
            found[slot] = (
                trail.deadline(slot, relied_on=relied_on, at_confirmation=confirming),
                values,
            )
        return found

    def _is_for_next_round(self, point: Point, here: Path, slot: str) -> bool:
        """The engine takes no correction for an answer that was cleared and will be asked again."""
        if all(entry.collects != slot for entry in point.trail.entries):
            return False
        path = tuple(self.compiled(place).place for place in here)
        return self._program.outlines.asks_ahead(path, slot)

    def _may_be_filled(self, asker: str, place: ir.Place) -> bool:
        """Whether anything but the user's answer to this very question can fill its slot."""
        question = self._runs.step(place)
        assert isinstance(question, ir.Collect)
        if self._runs.is_confirmation(question):
            return False
        if question.slot.text != self._subject.by or not self._has_one_asker:
            return True
        slot, subject = question.slot.text, self._subject
        writers = (root for root in subject.roots if root != asker)
        is_written = any(slot in subject.written_by(root) for root in writers)
        is_set = slot in self._project.assumptions.application_sets
        return is_written or is_set or not self._runs.cancels_for_sure

    def _changed(self, point: Point, deadlines: Deadlines, position: float) -> Point:
        """Whichever slots may have changed, if the flow goes back no further than `position`."""
        values = sum(values for deadline, values in deadlines.values() if deadline >= position)
        return self._effects.widen(point, values)

    def _corrections(
        self, point: Point, here: Path, question: ir.Collect | None, deadlines: Deadlines
    ) -> Iterator[Resumption]:
        trail, step = point.trail, self._runs.step(here[-1])
        running = isinstance(step, ir.CallAgent) and point.phase == "waiting"
        live = [
            (at, entry.path)
            for at, entry in enumerate(trail.entries)
            if at >= trail.barrier and not entry.outdated
        ]
        # An agent is restarted at once, and the flow takes its corrections only after that.
        restarting = any(entry.is_agent for entry in trail.entries[trail.barrier :])

        def back(position: int, start: Path, kept: int = 0) -> Point:
            back = self.without_answers(self._changed(point, deadlines, position))
            for entry in trail.entries[position + kept :]:
                if entry.shows is not None and entry.collects:
                    back = self._effects.clear(back, entry.collects)
            return back._replace(
                path=start,
                phase="arriving",
                asked=False,
                trail=trail._replace(entries=trail.entries[: position + kept]),
                targets=frozenset(it for it in point.targets if it[0] <= position),
            )

        for position, path in (*live, *sorted(point.targets)):
            target = self._runs.step(path[-1])
            if not trail.allows(position, agent_running=running):
                # Leaving an agent's step anew does not run it again.
                is_left = isinstance(target, ir.CallAgent)
                if not (is_left and trail.allows(position + 1, agent_running=running)):
                    continue
            elif self.comes_again(target):
                resumed = back(position, path)
                pauses = restarting and (target is not step or not running)
                pauses &= isinstance(target, ir.CallAgent) or self._runs.is_confirmation(target)
                yield resumed._replace(phase="pausing" if pauses else "arriving"), False
            if self.is_left_anew(point.root, target):
                yield back(position, path, int((position, path) in live)), True
        if question and self._runs.is_confirmation(question):
            yield back(len(trail.entries), here), False
        if trail.looped:
            on_the_way = {entry.path for entry in trail.entries if not entry.outdated}
            for detour in sorted(self.in_loops[point.root] - on_the_way):
                ways = [*live, (len(trail.entries), here)]
                for position in (at for at, path in ways if self._must_pass(detour, path)):
                    if trail.allows(position, agent_running=running):
                        yield back(position, detour), False

    def comes_again(self, step: ir.Step) -> bool:
        """Whether a correction can run the whole step again."""
        if isinstance(step, ir.CallTool):
            return bool(step.inputs) and self._runs.is_repeatable(step)
        return isinstance(step, ir.Collect | ir.CallAgent)

    def is_left_anew(self, root: str, step: ir.Step) -> bool:
        """Whether a correction can have just its branches taken again."""
        held = self._subject.held_by(root)
        return not isinstance(step, ir.Collect) and any(slot.text in held for slot in tests(step))

    def _shown_by(self, place: ir.Place) -> frozenset[str]:
        """The tracked slots that the engine is sure to take as shown by a confirmation."""
        step = self._runs.step(place)
        assert isinstance(step, ir.Collect)
        shown = frozenset(filled_into(self._project, step.ask)) - {step.slot.text}
        return shown.intersection(self._sources.slots)

    def _leads_to(self, start: Path, goal: Path) -> bool:
        paths = (tuple(self.compiled(place).place for place in path) for path in (start, goal))
        return self._program.outlines.must_pass(*paths)

    def _compiled(self, place: ir.Place) -> compiled.FlowStep:
        return next(s for s in self._program.flow(place[0]).steps.values() if s.id == place[1])


def standing(point: Point) -> Path:
    """Where the run itself stands, beneath a pattern that asks for a slot on its behalf."""
    is_asking = point.path[-1][0] == patterns.COLLECT_INFORMATION
    return point.path[:-1] if is_asking else point.path


def tests(step: ir.Step) -> list[ir.Name]:
    """The slots for which a correction comes back to this step's branches or rejections."""
    if isinstance(step, ir.CallTool):
        return [slot for condition in step.branches for slot in condition.slots]
    own = step.slot.text if isinstance(step, ir.Collect) else None
    return [slot for slot in step.reads if slot.text != own]
