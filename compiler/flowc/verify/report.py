"""A report of `flowc verify`, for people and for programs."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes import verifying as codes
from flowc.diagnostics.source import Source
from flowc.diagnostics.text import inert, one_line, render_text
from flowc.diagnostics.wording import count
from flowc.testing.conversation import Call, Played
from flowc.testing.writing import steps
from flowc.verify.verdicts import Report, Result
from flowc_runtime.chat.transcript import literal
from flowc_runtime.spec.command_syntax import format_command
from flowc_runtime.spec.values import whole

_CODES = {
    "broken": codes.GUARANTEE_BROKEN,
    "vacuous": codes.GUARANTEE_VACUOUS,
    "unknown": codes.GUARANTEE_UNKNOWN,
}
_NOTES = {"broken": "it goes wrong here", "unknown": "the proof stops here"}
_RAN_OUT = "The time ran out before every flow was searched for dead ends."


def as_json(report: Report) -> str:
    def entry(result: Result) -> dict[str, Any]:
        return {
            "name": result.name,
            "verdict": result.verdict,
            "file": result.span.file,
            "line": result.span.line,
            "reason": "; ".join(filter(None, (result.reason, result.help))),
            "conversation": steps(result.turns),
        }

    guarantees, findings = ([*map(entry, each)] for each in (report.guarantees, report.findings))
    return json.dumps({"guarantees": guarantees, "findings": findings}, indent=2) + "\n"


def as_diagnostics(report: Report) -> list[Diagnostic]:
    """With each conversation in its help."""
    return [
        replace(found, help="\n".join([*transcript(result), *filter(None, [found.help])]) or None)
        for result, found in _problems(report)
    ]


def as_text(report: Report, sources: Mapping[str, Source], colour: bool, folder: str) -> str:
    parts = []
    for result, found in _problems(report):
        parts.append(render_text([found], sources, colour=colour, folder=folder))
        if result.turns:
            parts.append(inert("".join(f"    {line}\n" for line in transcript(result))) + "\n")
    proved = [each for each in report.guarantees if each.verdict == "proved"]
    lines = [f"{each.verdict:>7}  {one_line(each.name)}" for each in report.guarantees]
    if assumed := dict.fromkeys(line for each in proved for line in each.assumed):
        lines += ["", "Assuming that:", *(f"  - {one_line(line)}" for line in assumed)]
    lines += ["", _summary(report)] if lines else [_summary(report)]
    lines += [_RAN_OUT] if report.ran_out else []
    return "".join(parts) + inert("\n".join(lines)) + "\n"


def _summary(report: Report) -> str:
    verdicts = Counter(each.verdict for each in report.guarantees)
    found = (
        f"Found {count(len(report.findings), 'dead end') if report.findings else 'no dead end'}."
    )
    if not verdicts:
        return f"{found} There are no guarantees: `flowc verify --suggest` prints a first file."
    counts = ", ".join(f"{n} {verdict}" for verdict, n in verdicts.items())
    return f"{count(len(report.guarantees), 'guarantee')}: {counts}. {found}"


def _problems(report: Report) -> Iterator[tuple[Result, Diagnostic]]:
    for result in report.guarantees:
        if code := _CODES.get(result.verdict):
            notes = (Note(result.step, _NOTES[result.verdict]),) if result.step else ()
            yield result, code.at(result.span, result.reason, help=result.help, notes=notes)
    for result in report.findings:
        yield result, codes.DEAD_END.at(result.span, result.reason)


def transcript(result: Result) -> Iterator[str]:
    for turn in result.turns:
        yield from map(one_line, _lines(turn))


def _lines(turn: Played) -> Iterator[str]:
    if turn.set_slots is not None:
        yield f"    · the application sets {_pairs(turn.set_slots)}"
    elif turn.meanwhile:
        yield "    · the session expires"
    else:
        commands = ", ".join(map(format_command, turn.commands or ()))
        yield f"user: {turn.user}" + (f"  [{commands}]" if commands else "")
    calls = list(turn.calls)
    for event in turn.events or ():
        if event["event"] == "bot" and event["text"]:
            yield f" bot: {' '.join(event['text'].split())}"
        elif event["event"] == "guarantee_broken":
            name = next((call.name for call in calls if call.kind != "agent"), None)
            sent = next((call.arguments for call in calls if call.name == name), None)
            yield f"    ! `{event['name']}` is broken" + (
                f": {name}({_pairs(sent)})" if sent else ""
            )
        elif event["event"] in ("action", "tool", "agent_started"):
            name = str(
                event.get("agent_id") if event["event"] == "agent_started" else event.get("name")
            )
            if call := next((call for call in calls if call.name == name), None):
                calls.remove(call)
                yield f"    · {_describe(call)}"


def _describe(call: Call) -> str:
    head = f"{call.kind} {call.name}" + (f"({_pairs(call.arguments)})" if call.arguments else "")
    if call.error or (call.kind == "tool" and call.result.get("isError")):
        return f"{head} fails"
    if call.kind == "tool":
        data = call.result.get("structuredContent")
        return f"{head} returns {literal(data)}" if data else head
    events = [*call.script, *getattr(call.result, "events", ())]
    slots = {event["name"]: event["value"] for event in events if event["event"] == "slot"}
    done = [f"sets {_pairs(slots)}"] if slots else []
    for event in (event for event in events if event["event"] != "slot"):
        verb = {"followup": "asks for", "tool": "calls"}.get(event["event"], "returns")
        done.append(f"{verb} {event.get('name') or event['event']}")
    return " ".join([head, ", ".join(done)]).rstrip()


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={literal(whole(value))}" for name, value in values.items())
