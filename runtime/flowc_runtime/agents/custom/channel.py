"""How a hook speaks to the user before its agent returns."""

from collections.abc import Mapping, Sequence
from typing import Any

from flowc_runtime.engine.ports import AgentTurn


class OutputChannel:
    """It serves one turn of one conversation, whatever `recipient_id` is given."""

    def __init__(self, turn: AgentTurn) -> None:
        self._turn = turn

    def name(self) -> str:
        return self._turn.channel or "rest"

    async def send_response(self, recipient_id: str | None, message: Mapping[str, Any]) -> None:
        await self._turn.apply((), [message])
        await self._turn.flush()

    async def send_text_message(self, recipient_id: str | None, text: str, **_: Any) -> None:
        await self.send_response(recipient_id, {"text": text})

    async def send_text_with_buttons(
        self, recipient_id: str | None, text: str, buttons: Sequence[Mapping[str, Any]], **_: Any
    ) -> None:
        await self.send_response(recipient_id, {"text": text, "buttons": buttons})

    async def send_image_url(self, recipient_id: str | None, image: str, **_: Any) -> None:
        await self.send_response(recipient_id, {"image": image})

    async def send_custom_json(
        self, recipient_id: str | None, json_message: Mapping[str, Any], **_: Any
    ) -> None:
        await self.send_response(recipient_id, {"custom": json_message})
