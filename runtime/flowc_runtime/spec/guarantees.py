"""What a generated `guarantees.py` is written with."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

Arguments = Mapping[str, object]  # of a tool's call; empty for anything else


class Confirmed(NamedTuple):
    by: str  # the slot of the question
    values: Sequence[str] = ()  # the slots that must be as they were when it was asked


class Guarantee(NamedTuple):
    """What must hold each time that `before` is about to run.

    `before` and `after` name a tool (or `server.tool`), an action, an agent or a response.
    """

    name: str
    before: str
    requires: Callable[[Any, Arguments], bool] | None = None  # takes the package's own `Turn`
    after: str | None = None
    confirmed: Confirmed | None = None


def agrees(answer: object) -> bool:
    """Whether an answer is a yes. In a slot that holds text, a plain "yes" is one too."""
    if not isinstance(answer, str):
        return answer is True
    from flowc_runtime.spec.short_answers import is_yes

    return answer.strip().lower() == "true" or is_yes(answer)
