"""A diff as text, as JSON, and as Markdown for a pull request."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.wording import count
from flowc.diff.changes import Change, Report, Waiting
from flowc.explore.outcomes import has_failed
from flowc.testing.conversation import Call, Played
from flowc.testing.exact import Item, outline
from flowc.testing.writing import steps, stubs
from flowc_runtime.chat.transcript import literal, printable

_COLUMN = 44  # of each build's answer
_MOST_MARKDOWN = 60_000  # characters; a pull request's comment may have 65,536
_FATES = {
    "stranded": "Conversations that wait at these steps would have to start again",
    "skips": "Conversations that wait at these steps would go on past a new step",
}


def as_json(report: Report, project: ir.Project, folder: str) -> str:
    def change(it: Change) -> dict[str, Any]:
        return {
            "kind": it.kind,
            "flow": it.flow,
            **_where(it.span),
            "message": it.message,
            "conversation": steps(it.turns),
            "stubs": stubs(it.turns),
            "old": it.old,
            "new": it.new,
        }

    def waiting(it: Waiting) -> dict[str, Any]:
        return {"flow": it.flow, "step": it.step, "conversations": it.conversations}

    data = {
        "changes": list(map(change, report.changes)),
        "stranded": list(map(waiting, report.stranded)),
        "skips": list(map(waiting, report.skips)),
    }
    return json.dumps(data, indent=2) + "\n"


def _where(span: Span | None) -> dict[str, Any]:
    return {"file": span and span.file, "line": span and span.line}


def as_text(report: Report, project: ir.Project, folder: str) -> str:
    blocks = []
    for change in report.changes:
        lines = [f"{change.kind}: {_headline(change)}"]
        lines += [f"  ┌─ {_place(change.span, folder)}"] * bool(change.span)
        lines += (f"  │ {who + ':':>6} {text}" for who, text in _transcript(change, project))
        if change.old or change.new:
            lines += (f"  │ {line}".rstrip() for line in ("", *_side_by_side(change)))
        blocks.append("\n".join(lines))
    for fate, entries in (("stranded", report.stranded), ("skips", report.skips)):
        if entries:
            lines = [f"  {_waiting(entry)}" for entry in entries]
            blocks.append("\n".join((f"{fate}: {_FATES[fate].lower()}", *lines)))
    return printable("\n\n".join((*blocks, _summary(report)))) + "\n"


def _side_by_side(change: Change) -> Iterator[str]:
    yield f"{'old':{_COLUMN}} │ new"
    yield f"{'─' * _COLUMN}─┼─{'─' * _COLUMN}"
    for pair in _rows(change):
        cells = (textwrap.wrap(text, _COLUMN, subsequent_indent="  ") for text in pair)
        yield from (f"{a:{_COLUMN}} │ {b}" for a, b in zip_longest(*cells, fillvalue=""))


def _rows(change: Change) -> Iterator[tuple[str, str]]:
    old, new = (list(map(_line, side)) or ["(nothing)"] for side in (change.old, change.new))
    return zip_longest(old, new, fillvalue="")


def as_markdown(report: Report, project: ir.Project, folder: str) -> str:
    blocks = [f"### flowc diff\n\n{_summary(report)}"]
    for fate, entries in (("stranded", report.stranded), ("skips", report.skips)):
        if entries:
            lines = (f"- {_prose(_waiting(entry))}" for entry in entries[:50])
            more = [f"- and {len(entries) - 50} more"] * (len(entries) > 50)
            blocks.append("\n".join((f"**{fate}**: {_FATES[fate].lower()}.\n", *lines, *more)))
    for number, change in enumerate(report.changes):
        parts = [f"**{change.kind}**: {_prose(_headline(change))}"]
        parts[0] += f" ({_escaped(_place(change.span, folder))})" if change.span else ""
        if said := [f"> *{who}:* {_escaped(text)}" for who, text in _transcript(change, project)]:
            parts.append("\\\n".join(said))
        if change.old or change.new:
            rows = (f"| {_escaped(old)} | {_escaped(new)} |" for old, new in _rows(change))
            parts.append("\n".join(("| Old | New |", "|---|---|", *rows)))
        blocks.append("\n\n".join(parts))
        if sum(map(len, blocks)) > _MOST_MARKDOWN:
            blocks[-1] = f"{count(len(report.changes) - number, 'more change')} did not fit."
            break
    return printable("\n\n".join(blocks)) + "\n"


def _escaped(text: str) -> str:
    """A project's text stays text: no markup, no link, and nobody is mentioned."""
    text = re.sub(r"[\\`*_\[\]<>|&~#!$]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"@|://|(?<=www)\.", lambda found: f"{found[0][0]}<!-- -->{found[0][1:]}", text)


def _prose(message: str) -> str:
    """A message, whose names stand in backticks."""
    parts = " ".join(message.split()).split("`")
    if len(parts) % 2 == 0 or not all(parts[1::2]):
        return _escaped(message)
    return "".join(
        f"`{part}`" if at % 2 else _escaped(f"x{part}x")[1:-1] for at, part in enumerate(parts)
    )


def _headline(change: Change) -> str:
    return f"in `{change.flow}`, {change.message}" if change.flow else change.message


def _place(span: Span | None, folder: str) -> str:
    return f"{folder}{span.file}:{span.line}" if span else ""


def _waiting(entry: Waiting) -> str:
    number = (
        "" if entry.conversations is None else f" ({count(entry.conversations, 'conversation')})"
    )
    return f"`{entry.step}` of `{entry.flow}`{number}: {entry.reason}"


def _summary(report: Report) -> str:
    kinds = Counter(change.kind for change in report.changes)
    found = ", ".join(f"{number} {kind}" for kind, number in kinds.items())
    sentences = [f"{count(len(report.changes), 'change')}: {found}." if found else "No change."]
    for entries, what in ((report.stranded, "stranded"), (report.skips, "past a new step")):
        if entries:
            sentences.append(f"{count(len(entries), 'waiting step')} {what}.")
    return " ".join(sentences)


def _transcript(change: Change, project: ir.Project) -> Iterator[tuple[str, str]]:
    """Up to the last message, with what came from outside."""
    for turn in change.turns:
        if turn.set_slots is not None:
            yield "app", f"sets {_values(turn.set_slots)}"
        elif turn.meanwhile:
            yield "later", turn.meanwhile.replace("session_", "the session ")
        else:
            yield "user", textwrap.shorten(turn.user, 120) or "(nothing)"
        yield from (("given", text) for call in turn.calls if (text := _answer(call)))
        if turn is not change.turns[-1]:
            yield from _replies(turn, project)


def _replies(turn: Played, project: ir.Project) -> Iterator[tuple[str, str]]:
    messages = (item for item in outline(turn.events or (), project) if "bot" in item)
    return (("bot", textwrap.shorten(item["bot"], 120)) for item in messages)


def _answer(call: Call) -> str | None:
    if has_failed(call):
        return f"{call.name} fails"
    if call.kind == "tool":
        data = call.result.get("structuredContent")
        return f"{call.name} returns {literal(data)}" if data else None
    events: Sequence[Any] = call.script if call.kind == "agent" else call.result.events
    slots = {it["name"]: it["value"] for it in events if it["event"] == "slot"}
    return f"{call.name} sets {_values(slots)}" if slots else None


def _values(slots: Any) -> str:
    return ", ".join(f"{name} = {literal(value)}" for name, value in slots.items())


def _line(item: Item) -> str:
    kind, subject = next(iter(item.items()))
    if kind == "set":
        return f"slots: {_values(subject)}"
    if kind == "tool":
        return f"tool: {subject}({_values(item.get('arguments', {}))})"
    buttons = (f"[{it.get('title')} → {it.get('payload')}]" for it in item.get("buttons", ()))
    others = (f"[{key}] {literal(item[key])}" for key in list(item)[1:] if key != "buttons")
    return " ".join((f"{kind}: {subject}", *buttons, *others))


FORMATS: dict[str, Callable[[Report, ir.Project, str], str]] = {
    "text": as_text,
    "json": as_json,
    "markdown": as_markdown,
}
