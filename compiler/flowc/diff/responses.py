"""Changes to a response: to its words, or to when each of its variations is chosen."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from flowc import ir
from flowc.diff import wording
from flowc.diff.changes import Cause, Change
from flowc.diff.conditions import Judge
from flowc.diff.content import content, differing, parts
from flowc.explore.conditions import slots_in
from flowc.testing.exact import Item

_CHOOSING = ("condition", "equals", "channel")
_UNSAID = (*_CHOOSING, "embedded")  # which repeats what `custom` and `attachment` hold

Group = tuple[list[ir.Variation], list[ir.Variation]]  # old and new, that fit at the same times


def compare(
    name: str, old: ir.Project, new: ir.Project, judge: Judge, users: Callable[[], list[str]]
) -> Iterator[Cause | Change]:
    """`users` gives the flows that send it."""
    before, now = old.responses.get(name), new.responses.get(name)
    if before is None or now is None:
        own, other = (new, old) if now else (old, new)
        only = own.responses[name]
        texts = content(only.variations)
        renamed = any(content(it.variations) == texts for it in other.responses.values())
        # A step's response is compared at the step. Python and the engine can send others.
        may_be_sent = own.actions or name.startswith(("utter_ask_", "utter_restart"))
        if may_be_sent and not (renamed or users()):
            yield Change("wording", None, only.name.span, f"`{name}` is {'new' if now else 'gone'}")
        return
    if content(before.variations) == content(now.variations):
        return
    flows, groups = users(), _groups(before.variations, now.variations, judge)
    flow = flows[0] if len(flows) == 1 else None
    # Each group's variations that the other build's lacks.
    changed = [(_without(was, fresh), _without(fresh, was)) for was, fresh in groups]
    gone, fresh = ([it for group in changed for it in group[side]] for side in (0, 1))
    has_moved = len(_without(fresh, gone)) < len(fresh)
    if has_moved or not all(map(all, groups)):
        tests = filter(None, (it.test for it in (*before.variations, *now.variations)))
        message = f"`{name}` now chooses among its variations in another way"
        slots = [slot for test in tests for slot in slots_in(test)]
        yield Cause(flow, now.name.span, message, flows, slots=slots, response=name)
        return
    pairs = [pair for group in changed for pair in zip(*group, strict=False)]
    keys = list(dict.fromkeys(key for pair in pairs for key in differing(*pair, but=_UNSAID)))
    if told := [key for key in keys if key.startswith("rephrase")]:
        yield Change(
            "understanding", flow, now.name.span, f"the rephrasing of `{name}` has changed"
        )
    shown = [key for key in keys if key not in told]
    if shown := shown + ["variations"] * any(len(a) != len(b) for a, b in changed):
        span = fresh[0].span if fresh else now.name.span
        message = f"`{name}` has changed in its {wording.joined(shown)}"
        yield Change("wording", flow, span, message, (), _items(gone), _items(fresh))


def _groups(old: Sequence[ir.Variation], new: Sequence[ir.Variation], judge: Judge) -> list[Group]:
    def fit_alike(one: ir.Variation, other: ir.Variation) -> bool:
        if (one.channel, not one.test) != (other.channel, not other.test):
            return False
        if content((one.condition, one.equals)) == content((other.condition, other.equals)):
            return True
        # The logic knows only plain values, and the older form of a condition may hold any.
        values = (it.value for it in (*one.equals, *other.equals))
        is_plain = not any(isinstance(value, list | dict) for value in values)
        return is_plain and judge.equivalent(one.test, other.test)

    groups: list[Group] = []
    for side, variations in enumerate((old, new)):
        for variation in variations:
            group = next((it for it in groups if fit_alike((it[0] or it[1])[0], variation)), None)
            if group is None:
                groups.append(group := ([], []))
            group[side].append(variation)
    return groups


def _without(these: Sequence[ir.Variation], those: Sequence[ir.Variation]) -> list[ir.Variation]:
    def said(variation: ir.Variation) -> Hashable:
        return content({k: v for k, v in parts(variation).items() if k not in _UNSAID})

    known = set(map(said, those))
    return [it for it in these if said(it) not in known]


def _items(variations: Sequence[ir.Variation]) -> list[Item]:
    items: list[Item] = []
    for variation in variations:
        items.append({"bot": variation.text.text.strip() if variation.text else ""})
        if buttons := variation.buttons:
            items[-1]["buttons"] = [
                {"title": it.title.text, "payload": it.payload and it.payload.text}
                for it in buttons
            ]
    return items
