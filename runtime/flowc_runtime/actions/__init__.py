"""The seam to custom actions."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn


class ActionResult(NamedTuple):
    """Events and responses, as an action server writes them."""

    events: Sequence[Mapping[str, Any]] = ()
    responses: Sequence[Mapping[str, Any]] = ()


class Actions(Protocol):
    async def run(self, name: str, turn: "Turn[Any]") -> ActionResult:
        """Run an action within its deadline. An exception fails the flow."""
