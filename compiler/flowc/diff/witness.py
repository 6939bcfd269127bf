"""Looks for a shortest conversation in which a cause makes the two builds answer differently.

One build leads: it is explored, and the other follows. Then they change places.
"""

import copy
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import flowc_runtime as rt
from flowc import ir
from flowc.diff import wording
from flowc.diff.changes import Cause, Change, Edge, Sites
from flowc.diff.lockstep import Pair, Run, Side
from flowc.explore.aiming import Aim
from flowc.explore.machine import Machine
from flowc.explore.moves import message, payload
from flowc.explore.outcomes import Outcomes
from flowc.explore.route import Point, Route, entrances
from flowc.explore.search import Node
from flowc.explore.tour import Tour, too_long
from flowc.explore.values import Values
from flowc.testing.conversation import Played
from flowc.testing.exact import tidy
from flowc_runtime.chat.transcript import literal
from flowc_runtime.engine.state import State

_FLOWS, _ENTRANCES = 4, 3  # in which to look for one cause, and from which to get to each
_AIMS = 6  # for one cause, from one entrance
_PATIENCE = 500  # turns of one tour that come to no new step
_PATIENCE_FOR_BETTER = 200  # once there is a witness
_DISTURBED: dict[str, Any] = {}  # marks a move, by being its metadata
_OLD, _NEW = 0, 1


class _Found(NamedTuple):
    """The lesser, in its first three fields, is the better."""

    unseen: bool  # only slots differ
    muddled: bool  # an earlier turn differs too, for another cause
    length: int
    pair: Pair
    at_cause: Pair


class Witnesses:
    def __init__(self, old: Side, new: Side, rechosen: Collection[str]) -> None:
        self._sides, self._rechosen = (old, new), rechosen
        self._values = Values(new.project, old.project)

    def show(self, cause: Cause, *, is_alone: bool) -> Change:
        """A cause that `is_alone` explains any difference, wherever that shows."""
        best = self._best(cause)
        if best is None and is_alone and cause.sites:
            # A tool's schema, say, has an answer refused long before the call.
            best = self._best(replace(cause, sites={}, edges={}, aims=[]))
        if best is None:
            text = f"{cause.message}; no conversation was found that shows a difference"
            return Change("unknown", cause.flow, cause.span, text)
        return _change(cause, best)

    def _best(self, cause: Cause) -> _Found | None:
        best: _Found | None = None
        for leader, tour in self._tours(cause):
            idle = 0
            for found in self._search(cause, leader, tour):
                if found and (best is None or found[:3] < best[:3]):
                    best, idle = found, 0
                    if not (best.unseen or best.muddled):
                        return best
                if best and (idle := idle + 1) > _PATIENCE_FOR_BETTER:
                    break
        return best

    def _tours(self, cause: Cause) -> Iterator[tuple[int, Tour]]:
        """Each with the build that leads. One that is aimed gets through a long form."""
        for leader, root in self._starts(cause):
            tour = self._tour(leader, root, cause)
            aims = [it[leader] for it in cause.aims] or list(_uses(cause, tour.route))
            uneven = self._uneven(cause, root)
            for each in chain([tour], islice(filter(None, map(tour.towards, aims)), _AIMS)):
                yield leader, each
                if uneven:
                    fuller = copy.copy(each)
                    fuller.volunteered = [
                        rt.SetSlot(slot, value)
                        for slot in uneven
                        for values in [each.values if slot in each.project.slots else self._values]
                        for value in values.answers(slot)[:1]
                    ]
                    yield leader, fuller

    def _uneven(self, cause: Cause, root: str) -> list[str]:
        """Slots that one build alone asks for. Given unasked, they keep the two in step."""
        asked = []
        for at, (project, _) in enumerate(self._sides):
            steps = Route(project, [root]).steps if root in project.flows else ()
            asked.append({it.slot.text for it in steps if isinstance(it, ir.Collect)})
            at_cause = (project.flows[flow].steps[name] for flow, name in cause.steps(at))
            asked.append({slot.text for step in at_cause for slot in step.writes})
        old, old_own, new, new_own = asked
        return sorted((old ^ new) - old_own - new_own) if old and new else []

    def _starts(self, cause: Cause) -> list[tuple[int, str]]:
        """Which build leads, and from which flow."""
        starts = [
            (at, (leader, root))
            for flow in (cause.flows or [cause.flow or ""])[:_FLOWS]
            for leader in (_NEW, _OLD)
            if flow in (project := self._sides[leader].project).flows
            for at, root in enumerate(islice(entrances(project, flow), _ENTRANCES))
        ]
        return list(dict.fromkeys(start for _, start in sorted(starts, key=lambda it: it[0])))

    def _search(self, cause: Cause, leader: int, tour: Tour) -> Iterator[_Found | None]:
        """An item for each turn tried."""
        root, other = tour.root.id.text, self._sides[1 - leader]
        follower = Machine(*other, Outcomes(other.project, self._values))
        if root in other.project.flows:
            follower = self._tour(1 - leader, root, cause).machine
        pairs: dict[int, Pair] = {}  # by the id of the leader's node, which each keeps alive

        def pair_of(node: Node) -> Pair:
            if id(node) not in pairs:
                parent, followed = None, Run(follower, Node(State()))
                if node.parent is not None and node.played is not None:
                    parent = pair_of(node.parent)
                    followed = parent.runs[1 - leader].then(node.played, tour.project)
                led = Run(tour.machine, node)
                old, new = (followed, led) if leader == _NEW else (led, followed)
                pairs[id(node)] = Pair(old, new, parent, self._rechosen)
            return pairs[id(node)]

        sites = cause.steps(leader) if all(pair[leader] for pair in cause.sites) else set()
        known = (site for site in sites if site[0] in tour.route.flows)
        wanted = {place for site in known for place in tour.route.places_ahead(Point(*site))}
        lagging: dict[int, Pair] = {}  # likewise: where the cause was met, with nothing to see yet

        def disturbances(node: Node) -> Iterable[Played]:
            is_near = not node.state.stack or Run(tour.machine, node).comes_to(sites)
            return self._disturbances(tour, cause, node) if is_near else ()

        for node in _while_new(tour.nodes(wanted or None, disturbances)):
            at_cause = lagging.get(id(node.parent))
            if at_cause is None and Run(tour.machine, node).comes_to(sites):
                at_cause = pair_of(node) if _meets(cause, pair_of(node)) else None
            if at_cause is None:
                yield None
                continue
            pair = pair_of(node)
            if not pair.differs and (
                pair.set_otherwise or at_cause is not pair or self._may_lag(cause)
            ):
                lagging[id(node)] = at_cause
            earlier = pair.history[:-1]
            muddled = any(it.differs for it in earlier)
            found = _Found(not pair.differs, muddled, len(earlier), pair, at_cause)
            yield found if pair.differs or pair.set_otherwise else None

    def _tour(self, side: int, root: str, cause: Cause) -> Tour:
        project, program = self._sides[side]
        varied = [slot for slot in dict.fromkeys(cause.slots) if slot in project.slots]
        return Tour(project, program, self._values, root, varied=varied)

    def _may_lag(self, cause: Cause) -> bool:
        """Two flows that are linked to may begin alike."""
        sides = zip(self._sides, map(cause.steps, (_OLD, _NEW)), strict=True)
        steps = (side.project.flows[f].steps[name] for side, sites in sides for f, name in sites)
        return bool(cause.stored) or any(isinstance(step, ir.Link) for step in steps)

    def _disturbances(self, tour: Tour, cause: Cause, node: Node) -> Iterator[Played]:
        """Moves off the ordinary path. A conversation gets one."""
        state, turns = node.state, node.turns
        if any(turn.metadata is _DISTURBED for turn in turns):
            return
        sides = [side.project for side in self._sides]
        slots = [slot for slot in cause.slots if all(slot in it.slots for it in sides)][:3]
        given = [(slot, value) for slot in slots for value in tour.values.answers(slot)[:8]]
        given += cause.answers
        moves = [
            move._replace(channel=channel)
            for channel in sorted(self._channels(cause))
            for move in tour.moves.ordinary(state)
        ]
        if all(turn.set_slots is not None for turn in turns):
            root = tour.root.id.text
            moves += (message(rt.StartFlow(root), rt.SetSlot(*pair)) for pair in given)
            flows = (it.flows[root] for it in sides if root in it.flows)
            moves += (Played(f"/{it.text}") for flow in flows for it in flow.triggers)
            moves.append(message(rt.StartFlow(root)))
        elif state.stack:
            if (asked := tour.machine.asked(state)) and (misfit := tour.values.misfit(asked)):
                moves.append(tour.moves.setting(asked, misfit, asked))
            moves += (tour.moves.setting(*it, asked) for it in cause.answers if it[0] == asked)
            moves += (message(rt.CancelFlow()), message(rt.ChitChat()), *tour.corrections(state))
            moves += (it for pair in given for it in (message(rt.SetSlot(*pair)), payload(*pair)))
            if cause.flow is None:
                moves.append(Played(meanwhile="session_expires"))
                moves += (it for side in sides for it in too_long(side.settings.max_characters))
        yield from (move._replace(metadata=_DISTURBED) for move in moves)

    def _channels(self, cause: Cause) -> set[str]:
        responses = (side.project.responses.get(cause.response or "") for side in self._sides)
        return {it.channel for each in responses if each for it in each.variations if it.channel}


def _while_new(nodes: Iterable[Node]) -> Iterator[Node]:
    seen: set[object] = set()
    idle = 0
    for node in nodes:
        yield node
        places = {frame.place for frame in node.state.stack}
        if (idle := idle + 1 if places <= seen else 0) > _PATIENCE:
            return
        seen |= places


def _uses(cause: Cause, route: Route) -> Iterator[Aim]:
    """The steps at which a change to a response or a slot may show."""
    response = route.project.responses.get(cause.response or "")
    tests = [it.test for it in response.variations if it.test] if response else []
    for flow in route.flows:
        for step in route.project.flows[flow].steps.values():
            point = Point(flow, step.name)
            if cause.response in step.responses:
                yield from (Aim(point, (test,)) for test in tests)
                yield Aim(point, (), tuple(tests))
            elif any(slot.text in cause.slots for slot in (*step.reads, *step.writes)):
                yield Aim(point)


def _meets(cause: Cause, pair: Pair) -> bool:
    if cause.edges:
        return _edges(cause, pair) is not None
    if cause.stored:
        old, new = (run.values(cause.stored)[-1] for run in pair.runs)
        return None not in (old, new) and old != new
    if cause.response:
        old, new = (
            [item for event, item in run.answer if event.get("response") == cause.response]
            for run in pair.runs
        )
        names = ({it.get("name") for it in run.events} for run in pair.runs)
        return old != new and (bool(old and new) or all(cause.response in it for it in names))
    return not cause.sites or _sites(cause, pair) is not None


def _sites(cause: Cause, pair: Pair) -> Sites | None:
    def is_met(sites: Sites) -> bool:
        return all(run.comes_to([it]) for run, it in zip(pair.runs, sites, strict=True) if it)

    return next(filter(is_met, cause.sites), None)


def _edges(cause: Cause, pair: Pair) -> tuple[Edge, Edge] | None:
    old, new = (set(run.edges()) for run in pair.runs)
    return next((it for it in cause.edges if it[0] in old and it[1] in new), None)


def _change(cause: Cause, found: _Found) -> Change:
    pair = _without_needless_slots(found.pair)
    answers = [[item for _, item in run.answer] for run in pair.runs]
    for side, answer in enumerate(answers if found.unseen else ()):
        answer.append({"set": {name: tidy(it[side]) for name, it in pair.set_otherwise.items()}})
    turns = [turn._replace(metadata={}) for turn in pair.new.node.turns]
    return Change(
        "behaviour", cause.flow, cause.span, _message(cause, found.at_cause), turns, *answers
    )


def _without_needless_slots(best: Pair) -> Pair:
    """The application need set only the slots without which the conversation would be another."""
    start, opening, *later = best.history
    given = {k: v for run in opening.runs for k, v in (run.node.turns[0].set_slots or {}).items()}
    for slot in list(given) if later else ():
        fewer = {name: value for name, value in given.items() if name != slot}
        pair = (
            start.then(*(it.then(Played(set_slots=fewer)) for it in start.runs)) if fewer else start
        )
        for turn in later:
            moves = (run.node.played or Played() for run in turn.runs)
            pair = pair.then(*map(Run.then, pair.runs, moves))
        if _course(pair) == _course(best):
            best, given = pair, fewer
    return best


def _course(pair: Pair) -> object:
    """The steps taken, the messages that show a null, and how the last turn differs."""
    turns = (turn for run in pair.runs for turn in run.node.turns if turn.set_slots is None)
    events = [event for turn in turns for event in turn.events or ()]
    return (
        [event for event in events if event["event"] == "step"],
        ["None" in (event["text"] or "") for event in events if event["event"] == "bot"],
        pair.differs,
        list(pair.set_otherwise),
    )


def _message(cause: Cause, pair: Pair) -> str:
    def value(slot: str) -> str:
        held = [it for run in pair.runs for it in run.values(slot) if it is not None]
        return literal(held[-1] if held else None)

    if (slot := cause.refusal) and (pair.old.asked == slot) != (pair.new.asked == slot):
        words, fate = slot.replace("_", " "), "refused" if pair.new.asked == slot else "accepted"
        return f"{'an' if words[0] in 'aeiou' else 'a'} {words} of {value(slot)} is now {fate}"
    text = cause.message
    if edges := _edges(cause, pair):
        text = cause.edges[edges]
    elif sites := _sites(cause, pair):
        text = cause.sites[sites]
    slots = [slot for slot in cause.given if slot in pair.new.machine.project.slots]
    given = wording.joined([f"`{slot}` is {value(slot)}" for slot in slots[:3]])
    return f"when {given}, {text}" if given else text
