"""Rewording responses with a model. Whatever goes wrong, the written text is sent."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from flowc_runtime.engine.ports import TurnView
from flowc_runtime.errors import StoreError
from flowc_runtime.events import BotEvent
from flowc_runtime.models import prompting
from flowc_runtime.spec import templates
from flowc_runtime.spec.config import Rephraser
from flowc_runtime.spec.responses import Variation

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
    def __init__(self, settings: Rephraser, models: prompting.Models) -> None:
        self._settings, self._models = settings, models

    async def rephrase(self, turn: TurnView, drafts: Sequence[tuple[BotEvent, Variation]]) -> None:
        chosen = [draft for draft in drafts if draft[0]["text"] and self._wants(draft[1])]
        context = self._context(turn)
        await asyncio.gather(*(self._reword(turn, *each, context) for each in chosen))

    def _wants(self, variation: Variation) -> bool:
        asked = variation.rephrase
        return self._settings.rephrase_all if asked is None else asked

    def _context(self, turn: TurnView) -> dict[str, Any]:
        history = turn.history
        heard = [at for at, message in enumerate(history) if message["event"] == "user"]
        earlier = history[: heard[-1]] if heard else []
        kept = max(len(earlier) - 2 * self._settings.max_historical_turns, 0)
        return {
            "history": prompting.transcript(earlier[kept:]),
            "current_input": prompting.transcript(history[at] for at in heard[-1:]),
            "language": turn.slots["language"],
        }

    async def _reword(
        self, turn: TurnView, message: BotEvent, variation: Variation, context: dict[str, Any]
    ) -> None:
        template = variation.rephrase_prompt or self._settings.prompt_template or PROMPT
        variables = context | {"suggested_response": message["text"]}
        try:
            prompt = {"role": "user", "content": templates.render(template, variables)}
            reply = await self._models.ask(turn, self._settings.model, "rephrase", [prompt])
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
