"""The life of an agent in a flow, whatever kind of agent it is."""

import pytest

from flowc_runtime import CancelFlow, ChitChat, ContinueAgent, RestartAgent, SetSlot, StartFlow
from flowc_runtime.agents import AgentResult
from tests.runtime.engine.projects import bank

pytestmark = pytest.mark.anyio

FLOW = """
f:
  description: f
  steps:
    - {call: first, exit_if: [slots.card is not null]}
    - call: second
    - collect: amount
"""
SERVER = "mcp_servers: [{name: s, url: 'http://127.0.0.1:1/mcp', type: http}]"
CONFIG = "agent: {name: %s, description: helps}\nconnections: {mcp_servers: [{name: s}]}"


class Asker:
    """Asks one question, and is done once it is answered."""

    def __init__(self, name):
        self.name, self.causes, self.cancelled = name, [], 0

    async def run(self, turn, call):
        self.causes.append(call.cause)
        if turn.text == "break" and call.cause == "message":
            raise RuntimeError("broken")
        if call.cause != "message":
            return AgentResult("input_required", f"{self.name}?")
        for slot in call.exit_slots:
            turn.slots[slot] = turn.text
        return AgentResult("completed")

    async def cancel(self, memory):
        self.cancelled += 1


@pytest.fixture
async def chat(talk):
    agents = {name: Asker(name) for name in ("first", "second")}
    files = {f"sub_agents/{name}/config.yml": CONFIG % name for name in agents}
    chat = await talk(bank(FLOW, more=SERVER), files, agents=agents)
    chat.first, chat.second = agents.values()
    assert await chat(StartFlow("f")) == ["first?"]
    return chat


async def test_a_message_with_no_other_command_goes_to_the_agent(chat):
    assert await chat(text="red") == ["second?"]
    assert chat.events("agent_completed", "agent_id") == ["first"]
    assert await chat(ContinueAgent(), text="fine") == ["ask_amount"]
    assert chat.slots.card == "red"


async def test_small_talk_repeats_the_question_without_running_the_agent(chat):
    assert await chat(ChitChat()) == ["cannot_handle", "first?"]
    assert chat.first.causes == ["start"]


async def test_an_interrupted_agent_is_resumed(chat):
    await chat(StartFlow("balance"), SetSlot("account", "current"))
    assert chat.events("agent_interrupted", "agent_id") == ["first"]
    assert await chat(SetSlot("continue_interrupted_flow_confirmation", True)) == ["first?"]
    assert chat.events("agent_resumed", "agent_id") == ["first"]
    assert chat.first.causes == ["start", "resume"]


@pytest.mark.parametrize("message", [CancelFlow(), "/restart", "/session_start", "/session_end"])
async def test_an_agent_is_told_when_the_conversation_leaves_it(chat, message):
    await chat(message)
    assert chat.events("agent_cancelled", "agent_id") == ["first"]
    assert chat.first.cancelled == 1


async def test_restarting_clears_its_slots_and_resumes_the_later_agent(chat):
    await chat(text="red")
    assert await chat(RestartAgent("first")) == ["first?"]
    assert chat.slots.card is None
    assert await chat(text="blue") == ["second?"]
    assert chat.first.causes == ["start", "message", "restart", "message"]
    assert chat.second.causes == ["start", "resume"]


async def test_a_failing_agent_cancels_the_flow(chat):
    assert await chat(text="break") == ["internal_error_rasa", "can_do_something_else"]
    assert chat.events("agent_completed", "status") == ["fatal_error"]
    assert await chat(StartFlow("f")) == ["first?"]
