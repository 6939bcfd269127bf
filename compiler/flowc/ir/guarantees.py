"""What guarantees.yml promises and assumes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from flowc.ir.flows import CallAgent, CallTool, Step
from flowc.ir.text import Condition, Name

# In a `requires`, `arguments.sum` is read like a slot of that name, which no real slot can have.
ARGUMENT = "arguments."


class Confirmed(NamedTuple):
    by: Name
    values: tuple[Name, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Guarantee:
    name: Name
    before: Name
    requires: Condition | None = None
    arguments: tuple[Name, ...] = ()  # the parameters that `requires` reads
    after: Name | None = None
    confirmed: Confirmed | None = None


@dataclass(frozen=True, slots=True)
class Assumptions:
    application_sets: tuple[str, ...] = ()
    action_sets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def means(written: Name | None, name: str, server: str | None = None) -> bool:
    """Whether a `before` or an `after` names this."""
    return written is not None and written.text in (name, server and f"{server}.{name}")


def runs(step: Step) -> list[tuple[str, str | None]]:
    """What a step is known to run that a guarantee can name, each with its server."""
    if isinstance(step, CallTool):
        return [(step.tool.text, step.server.text)]
    names = [step.agent.text] if isinstance(step, CallAgent) else [*step.actions, *step.responses]
    return [(name, None) for name in names]
