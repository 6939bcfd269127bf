"""The seam that turns a user's text into commands."""

from typing import TYPE_CHECKING, Any, Protocol

from flowc_runtime.spec.commands import Command

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn


class Understanding(Protocol):
    async def understand(self, turn: "Turn[Any]") -> list[Command]:
        """What `turn.text` asks for. The engine drops the commands that may not be obeyed."""
