"""Changes to guarantees, to what they assume, and to their verdicts."""

from collections.abc import Iterator

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.wording import listed
from flowc.diff.changes import Change
from flowc.diff.content import content, differing
from flowc.verify import verify


def compare(old: ir.Project, new: ir.Project, may_behave_otherwise: bool) -> Iterator[Change]:
    edits = {name: _edit(name, old, new) for name in {**new.guarantees, **old.guarantees}}
    if assumed := differing(old.assumptions, new.assumptions):
        message = f"what the guarantees assume in {listed(assumed, 'and')} has changed"
        yield Change("guarantee", None, None, message)
    if not edits or not (may_behave_otherwise or assumed or any(edits.values())):
        return
    before, now = (
        {it.name: it for it in verify(side, findings=False).guarantees} for side in (old, new)
    )
    for name, edit in edits.items():
        was, result = before.get(name), now.get(name)
        span: Span = (result or before[name]).span
        if result is None or was is None:
            verdict = f"; it {'is' if result else 'was'} {(result or before[name]).verdict}"
            yield Change("guarantee", None, span, f"{edit}{verdict}")
        elif was.verdict != result.verdict:
            subject = f"{edit}; it" if edit else f"the guarantee `{name}`"
            reason = "" if result.verdict == "proved" else f": {result.reason}"
            message = f"{subject} was {was.verdict} and is now {result.verdict}{reason}"
            yield Change("guarantee", None, span, message, result.turns)
        elif edit:
            yield Change("guarantee", None, span, f"{edit}; it is still {result.verdict}")


def _edit(name: str, old: ir.Project, new: ir.Project) -> str | None:
    before, now = old.guarantees.get(name), new.guarantees.get(name)
    if before is None or now is None:
        return f"the guarantee `{name}` is {'new' if now else 'gone'}"
    if content(before) == content(now):
        return None
    keys = differing(before, now, but=["arguments"])
    return f"the guarantee `{name}` has another {listed(keys, 'and')}"
