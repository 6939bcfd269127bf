"""Rewording responses with a model. Whatever goes wrong, the written text is sent."""

import asyncio
import logging
from typing import TYPE_CHECKING, Any

from flowc_runtime.errors import StoreError
from flowc_runtime.events import BotEvent
from flowc_runtime.models import prompting
from flowc_runtime.spec import templates
from flowc_runtime.spec.config import Rephraser
from flowc_runtime.spec.responses import Variation

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn
    from flowc_runtime.host.services import Services

log = logging.getLogger("flowc")

PROMPT = """\
Reword an assistant's next message so that it follows naturally from the conversation.
Keep its meaning, and every name, number and question in it. Add nothing to it.
Write in the language whose code is "{{ language }}". Answer with the message alone.

The conversation:
{{ history }}
{{ current_input }}

The message to reword:
{{ suggested_response }}
"""


class Rephrasing:
    def __init__(self, services: "Services") -> None:
        self._settings = services.program.endpoints.rephraser or Rephraser()

    async def rephrase(self, turn: "Turn[Any]") -> None:
        """Reword, in place, the turn's unsent messages that ask for it."""
        unsent = set(map(id, turn.state.outbox))
        chosen = [
            (message, variation)
            for message, variation in turn.to_rephrase
            if id(message) in unsent and message["text"] and self._wants(variation)
        ]
        context = self._context(turn)
        await asyncio.gather(*(self._reword(turn, *each, context) for each in chosen))

    def _wants(self, variation: Variation) -> bool:
        asked = variation.rephrase
        return self._settings.rephrase_all if asked is None else asked

    def _context(self, turn: "Turn[Any]") -> dict[str, Any]:
        history = turn.state.history
        heard = [at for at, message in enumerate(history) if message["event"] == "user"]
        earlier = history[: heard[-1]] if heard else []
        kept = max(len(earlier) - 2 * self._settings.max_historical_turns, 0)
        return {
            "history": prompting.transcript(earlier[kept:]),
            "current_input": prompting.transcript(history[at] for at in heard[-1:]),
            "language": turn.slots["language"],
        }

    async def _reword(
        self, turn: "Turn[Any]", message: BotEvent, variation: Variation, context: dict[str, Any]
    ) -> None:
        template = variation.rephrase_prompt or self._settings.prompt_template or PROMPT
        variables = context | {"suggested_response": message["text"]}
        try:
            prompt = {"role": "user", "content": templates.render(template, variables)}
            reply = await prompting.ask(turn, self._settings.model, "rephrase", [prompt])
        except StoreError:
            raise
        except Exception as error:
            log.warning(
                "%s is sent as written: %s",
                message["response"],
                error,
                extra={"conversation_id": turn.conversation_id},
            )
        else:
            message["text"] = reply.text.strip() or message["text"]
