"""The workshop's A2A agent: it asks what is broken, then names a price."""

import json
from pathlib import Path

from a2a import helpers
from a2a.client.card_resolver import parse_agent_card
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater

CARD = Path(__file__).parents[1] / "sub_agents/workshop/agent_card.json"
PRICES = {"tyre": 15, "chain": 25, "brake": 30}


class Workshop(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message and context.task_id and context.context_id
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if not context.current_task:
            await event_queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        text = context.get_user_input().lower()
        if parts := [part for part in PRICES if part in text]:
            price = sum(PRICES[part] for part in parts)
            answer = f"We can fix the {' and '.join(parts)} for €{price}, while you wait."
            await task.complete(task.new_agent_message([helpers.new_text_part(answer)]))
        else:
            question = "Workshop here. Is it a tyre, the chain or a brake?"
            await task.requires_input(task.new_agent_message([helpers.new_text_part(question)]))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


card = parse_agent_card(json.loads(CARD.read_text(encoding="utf-8")))
handler = DefaultRequestHandler(Workshop(), InMemoryTaskStore(), card)
routes = create_jsonrpc_routes(handler, "/workshop")
