"""A project's own `A2AAgent`, written against Rasa's modules."""

import importlib
import sys

import pytest

import flowc_runtime
from flowc_runtime import ConfigError
from flowc_runtime.compat import rasa_imports
from flowc_runtime.compat.modules import MODULES
from tests.runtime.a2a.support import COAT, ERROR, FINISHED, delegating, rest_of, said, serving

pytestmark = pytest.mark.anyio

REBUILDS_ITS_INPUT = """
from rasa.agents.protocol.a2a.a2a_agent import A2AAgent
from rasa.agents.schemas import AgentInput

class Hooks(A2AAgent):
    async def process_input(self, given: AgentInput) -> AgentInput:
        return AgentInput(
            id=given.id,
            user_message=given.user_message.replace("4711", "****"),
            slots=[slot for slot in given.slots if slot.name == "guests"],
            conversation_history=given.conversation_history,
            events=given.events,
            metadata={},
            timestamp=given.timestamp,
        )
"""
SETS_A_SLOT = """
from rasa.agents.protocol.a2a.a2a_agent import A2AAgent
from rasa.agents.schemas import AgentInput, AgentOutput

class Hooks(A2AAgent):
    async def HOOK(self, output: AgentOutput) -> AgentOutput:
        from rasa.sdk.events import SlotSet

        if output.structured_results:
            output.events = output.events or []
            output.events += [SlotSet("order", output.structured_results[-1]), 42]
        return output
"""
WRAPS_RUN = """
from rasa.agents.core.types import AgentStatus
from rasa.agents.protocol.a2a.a2a_agent import A2AAgent
from rasa.agents.schemas import AgentOutput

class Hooks(A2AAgent):
    def __init__(self, name, agent_card_path, timeout):
        super().__init__(name, agent_card_path, timeout)
        self.tries = 0

    async def run(self, input, output_channel=None):
        self.tries += 1
        if self.tries == 1:
            return AgentOutput(id=input.id, status=AgentStatus.RECOVERABLE_ERROR)
        await output_channel.send_text_message(input.recipient_id, f"Try {self.tries}.")
        return await super().run(input, output_channel)
"""


def with_class(tmp_path, card, source, **configuration):
    """There is no `__init__.py`: these are namespace packages."""
    files = {"sub_agents/tailor/custom_agent.py": source}
    module = "sub_agents.tailor.custom_agent.Hooks"
    return delegating(tmp_path, card, files=files, module=module, **configuration)


async def test_what_is_filtered_out_does_not_leave(tmp_path, tailor, monkeypatch):
    from httpx2 import AsyncClient

    bodies, send = [], AsyncClient.send

    async def spy(self, request, **options):
        bodies.append(request.content.decode())
        return await send(self, request, **options)

    monkeypatch.setattr(AsyncClient, "send", spy)
    async with with_class(tmp_path, tailor.card(), REBUILDS_ITS_INPUT).open() as bot:
        await bot.send("ada", "pin 4711 ask", commands=COAT, metadata={"pin": "4711"})
        assert said(await bot.send("ada", "large", commands=[])) == FINISHED
    first, second = tailor["messages"]
    assert (first["text"], first["data"]) == ("pin **** ask", [{"guests": 2}])
    assert first["task"] == second["task"]
    assert bodies and not any('"4711"' in b or "pin 4711" in b for b in bodies)


@pytest.mark.parametrize("hook", ["process_output", "process_agent_output"])
@pytest.mark.parametrize("mode", ["streaming", "push"])
async def test_results_become_slots(tmp_path, tailor, port, hook, mode):
    push = {"push_notification_url": port.url} if mode == "push" else {}
    source = SETS_A_SLOT.replace("HOOK", hook)
    assistant = with_class(tmp_path, tailor.card(mode), source, **push)
    async with assistant.open() as bot, serving(bot, port):

        async def order_after(text, commands):
            await bot.send("ada", text, commands=commands)
            await rest_of(bot)
            return (await bot.wait("ada")).slots.order

        assert await order_after("ask", COAT) == [{"name": "tailor_1", "result": {"left": 3}}]
        [result] = await order_after("large", [])
    assert repr(result["result"]) == (  # by `repr`, because 120 == 120.0
        "{'cloth': {'metres': [2, 1.5]}, 'price': 120, 'size': 'large'}"
    )


async def test_a_class_may_wrap_run(tmp_path, tailor):
    async with with_class(tmp_path, tailor.card(), WRAPS_RUN).open() as bot:
        reply = await bot.send("ada", "sew", commands=COAT)
    assert said(reply) == ["Try 2.", *FINISHED]


async def test_a_hook_that_returns_nothing_sends_nothing(tmp_path, tailor, caplog):
    source = REBUILDS_ITS_INPUT.replace("return AgentInput", "AgentInput")
    async with with_class(tmp_path, tailor.card(), source).open() as bot:
        assert said(await bot.send("ada", "sew", commands=COAT)) == [ERROR]
    assert "Hooks.process_input returned nothing" in caplog.text
    assert tailor["messages"] == []


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ("absent.Hooks", "needs the module absent, which cannot be found"),
        ("json.Hooks", "needs the class Hooks, which json lacks"),
        ("json.JSONDecoder", "must extend A2AAgent"),
        ("trained.Hooks", "importing trained .* rasa.engine is not in that part"),
    ],
)
async def test_a_class_that_cannot_be_loaded(tmp_path, tailor, module, cause):
    files = {"trained.py": "from rasa.engine import *"}
    assistant = delegating(tmp_path, tailor.card(), files=files, module=module)
    with pytest.raises(ConfigError, match=cause):
        async with assistant.open():
            pass


def test_rasa_is_ours_only_for_a_while(tmp_path):
    with rasa_imports(), rasa_imports():
        for module, names in MODULES.items():
            for name in names:
                ours = getattr(importlib.import_module(module), name)
                if name != "Event" and name in flowc_runtime.__all__:
                    assert ours is getattr(flowc_runtime, name)
        from rasa.nlu.utils import write_json_to_file
        from rasa.shared.utils.io import read_json_file

        write_json_to_file(tmp_path / "db.json", [{"größe": 1}])
        assert read_json_file(tmp_path / "db.json") == [{"größe": 1}]
    assert "rasa" not in sys.modules
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("rasa.agents")
