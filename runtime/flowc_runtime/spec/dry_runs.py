"""Running a step's body to learn about it, while it says, calls and sets nothing."""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, NamedTuple, Self

from flowc_runtime.spec.flow import Exit, FlowStep, Step, Via

View = Callable[[dict[str, Any], list[Any]], Any]  # `Program.view`


class Doings(NamedTuple):
    tool: str | None = None
    sends: tuple[str, ...] = ()  # the slots that the tool is sent
    action: str | None = None
    link: Exit | None = None


def next_step(step: FlowStep, view: View, values: dict[str, Any], context: dict[str, Any]) -> Step:
    """The branch that `step` takes with these slot values."""
    target = _run(step, _IdleTurn(view(_Unchanging(values), []), context))
    return target.target if isinstance(target, Via) else target


def doings(step: FlowStep, view: View) -> Doings:
    """What a step calls or links to, for a package that does not declare it."""
    values = _AllSet()
    turn = _CallNotingTurn(view(values, []), values.read)
    with suppress(Exception):  # a branch, after the call, may not take the stand-in values
        if isinstance(target := _run(step, turn), Exit) and target.link:
            return Doings(link=target)
    return turn.noted


def _run(step: FlowStep, turn: "_IdleTurn") -> Step:
    try:
        next(step.body(turn).__await__())
    except StopIteration as done:
        target: Step = done.value
        return target
    raise AssertionError("an idle turn waits for nothing")


class _Unchanging(dict[str, Any]):
    def __setitem__(self, name: str, value: Any) -> None:
        pass


class _AllSet(_Unchanging):
    """Every slot holds 1, which any parameter takes."""

    def __init__(self) -> None:
        self.read: list[str] = []

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> int:
        self.read.append(name)
        return 1


class _IdleTurn:
    """Stands for the turn and for whatever its methods return."""

    def __init__(self, slots: Any, context: dict[str, Any]) -> None:
        self.slots, self.context = slots, context

    def __getattr__(self, name: str) -> Self:
        return self

    def __call__(self, *arguments: Any, **options: Any) -> Self:
        return self

    def __await__(self) -> Generator[None, None, Self]:
        yield from ()
        return self


class _CallNotingTurn(_IdleTurn):
    def __init__(self, slots: Any, read: list[str]) -> None:
        super().__init__(slots, {})
        self._read, self.noted = read, Doings()

    def call_tool(self, server: Any, tool: str, *arguments: Any, **options: Any) -> Self:
        self.noted = Doings(tool, tuple(dict.fromkeys(self._read)))
        return self

    def run(self, action: str, **options: Any) -> Self:
        self.noted = Doings(action=action)
        return self
