"""Notes what a turn's events leave out: the state around it, and where Python raised."""

import traceback
from pathlib import Path

from flowc_runtime.engine.context import TurnContext
from flowc_runtime.host.recording import Recording


class Watch:
    """Made as the turn begins."""

    def __init__(self, ctx: TurnContext, root: Path) -> None:
        self.recording = Recording().attach(ctx)
        self.before = ctx.state.fork()
        self.state = ctx.state  # which the next turn changes too
        self.origins: dict[int, str] = {}  # by the `id` of an error event
        self._root, self._report = root.resolve(), ctx.report
        vars(ctx).update(report=self._note)

    def _note(self, error: Exception, doing: str = "") -> None:
        self._report(error, doing)
        if origin := _origin(error, self._root):
            self.origins[id(self.recording.events[-1])] = origin


def _origin(error: BaseException, root: Path) -> str | None:
    """The innermost line of the project's own Python, in the error or else in its causes."""
    told: traceback.TracebackException | None = traceback.TracebackException.from_exception(error)
    while told:
        for frame in reversed(told.stack):
            path = Path(frame.filename).resolve()
            if path.is_relative_to(root) and path.is_file() and "site-packages" not in path.parts:
                return f"{path.relative_to(root).as_posix()}:{frame.lineno}, in {frame.name}"
        told = told.__cause__ or told.__context__
    return None
