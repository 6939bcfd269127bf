"""`--report` and `--compare`: a run's figures as JSON, and two runs side by side."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from flowc.testing.cases import Result, Status
from flowc_runtime import ConfigError
from flowc_runtime.chat.transcript import printable, transcript


class CaseReport(BaseModel):
    file: str
    name: str
    status: Status
    failures: list[str]
    agents_started: int
    agents_completed: int
    iterations: int  # calls of a model by ReAct agents
    tool_calls: int
    tool_failures: int
    model_calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    replayed: bool  # then `seconds` leaves out the model's time
    transcript: list[str]


class Report(BaseModel):
    version: Literal[1]
    cases: list[CaseReport]


def report(results: Sequence[Result]) -> str:
    cases = [_case_report(result) for result in results]
    return Report(version=1, cases=cases).model_dump_json(indent=2) + "\n"


def _case_report(result: Result) -> CaseReport:
    events = result.events
    models = [event for event in events if event["event"] == "model"]
    tools = [event for event in events if event["event"] == "tool"]
    return CaseReport(
        file=result.case.file,
        name=printable(result.case.key),
        status=result.status,
        failures=[printable(failure.message) for failure in result.failures],
        agents_started=sum(event["event"] == "agent_started" for event in events),
        agents_completed=sum(
            event["event"] == "agent_completed" and event.get("status") == "completed"
            for event in events
        ),
        iterations=sum(call["purpose"] == "agent" for call in models),
        tool_calls=len(tools),
        tool_failures=sum(call["failed"] for call in tools),
        model_calls=len(models),
        input_tokens=sum(call["input_tokens"] for call in models),
        output_tokens=sum(call["output_tokens"] for call in models),
        seconds=round(result.seconds, 3),
        replayed=result.replayed and bool(models),
        transcript=list(transcript(events, details=True)),
    )


_FIGURES: dict[str, Callable[[CaseReport], float]] = {
    "passed": lambda case: case.status == "passed",
    "agents started": lambda case: case.agents_started,
    "agents completed": lambda case: case.agents_completed,
    "iterations": lambda case: case.iterations,
    "tool calls": lambda case: case.tool_calls,
    "tool failures": lambda case: case.tool_failures,
    "input tokens": lambda case: case.input_tokens,
    "output tokens": lambda case: case.output_tokens,
    "seconds": lambda case: case.seconds,
}


def compare(first: Path, second: Path) -> str:
    """Totals cover only the cases that both reports have. Raises `ConfigError`."""
    a, b = _read(first), _read(second)
    pairs = [(a[key], b[key]) for key in a if key in b]
    lines = [f"A: {first}", f"B: {second}", "", _row("", "A", "B", "change")]
    lines.append(_row("cases in both", len(pairs), len(pairs), ""))
    for label, figure in _FIGURES.items():
        old, new = (round(sum(figure(p[side]) for p in pairs), 2) for side in (0, 1))
        change = f"{round(new - old, 2):+,}" if old != new else ""
        lines.append(_row(label, f"{old:,}", f"{new:,}", change))
    if any(case.replayed for pair in pairs for case in pair):
        lines.append("Some cases were replayed: their seconds leave out the model's.")
    for before, after in pairs:
        if changes := _changes(before, after):
            lines += ["", f"{before.name}  ({before.file})", *changes]
    for label, own, other in (("A", a, b), ("B", b, a)):
        if only := [f"  {name}  ({file})" for file, name in own if (file, name) not in other]:
            lines += ["", f"Only in {label}:", *only]
    return printable("\n".join(lines))


def _changes(a: CaseReport, b: CaseReport) -> list[str]:
    """Time always differs, so by itself it is no change."""
    rows = [_row("  status", a.status, b.status, "")] if a.status != b.status else []
    rows += [
        _row(f"  {label}", f"{figure(a):,}", f"{figure(b):,}", f"{figure(b) - figure(a):+,}")
        for label, figure in _FIGURES.items()
        if label not in ("passed", "seconds") and figure(a) != figure(b)
    ]
    return rows + ["  its transcript differs"] * (a.transcript != b.transcript)


def _row(label: str, a: object, b: object, change: str) -> str:
    return f"{label:<20}{a!s:>12}{b!s:>12}{change:>12}".rstrip()


def _read(path: Path) -> dict[tuple[str, str], CaseReport]:
    try:
        cases = Report.model_validate_json(path.read_text("utf-8-sig")).cases
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
    except (ValidationError, UnicodeError):
        raise ConfigError(f"{path} is not a report of `flowc test --report`, in format 1") from None
    return {(case.file, case.name): case for case in cases}
