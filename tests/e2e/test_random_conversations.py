"""Random commands at every sound public project, with all that is outside stubbed."""

import asyncio
import json
import random

import pytest

import flowc_runtime as rt
from flowc_runtime.agents import AgentResult
from flowc_runtime.engine.state import State
from flowc_runtime.stores.memory import MemoryStore
from tests.support.projects import load
from tests.support.shared import CORPUS, SOUND_PROJECTS, needs_shared

pytestmark = [pytest.mark.anyio, needs_shared]

CONVERSATIONS, TURNS = 12, 60
VALUES = [None, True, False, "true", 0, 1, 2.5, 5000, "", "none", "{{ x }}", [1], {"a": 1}]
PLAIN_COMMANDS = [
    rt.CancelFlow,
    rt.CannotHandle,
    rt.ChitChat,
    rt.ContinueAgent,
    rt.HumanHandoff,
    rt.RepeatLastBotMessages,
    rt.SearchAndReply,
    rt.SkipQuestion,
]
TEXTS = ["/restart", "/session_start", "/silence_timeout", "/SetSlots(a=1)", "/x{}", "", "x" * 500]


class ThroughJson(MemoryStore):
    """Keeps nothing between turns but JSON text."""

    async def lease(self, conversation_id):
        lease = await super().lease(conversation_id)
        text = json.dumps(lease.state.to_json(), allow_nan=False)
        copy = State.from_json(json.loads(text))
        assert json.dumps(copy.to_json()) == text
        for name in State.__slots__:
            setattr(lease.state, name, getattr(copy, name))
        return lease


class World:
    """The user, the actions, the tools and the agents, all acting on one seed."""

    def __init__(self, program, seed):
        self.program, self.random = program, random.Random(seed)
        self.flows = [flow for flow in program.entries if not flow.startswith("pattern_")]
        self.recent = list(program.slots)[:1]

    def value(self, slot):
        values = self.program.slots[slot].values
        fitting = values or {"bool": [True, False], "float": [1, 50]}.get(
            self.program.slots[slot].type, ["text"]
        )
        return self.random.choice(fitting if self.random.random() < 0.8 else VALUES)

    def command(self):
        choose, roll = self.random.choice, self.random.random()
        if roll < 0.2:
            flow = choose(self.flows)
            self.recent = [*self.program.entries[flow].collects, *self.recent][:12]
            return rt.StartFlow(flow)
        if roll < 0.8:
            slot = choose(self.recent if roll < 0.7 else list(self.program.slots))
            return rt.SetSlot(slot, self.value(slot))
        if roll < 0.83:
            return rt.Clarify(choose(self.flows), choose(self.flows))
        if roll < 0.86:
            return rt.RestartAgent(choose([*self.program.agents, "nobody"]))
        return choose(PLAIN_COMMANDS)()

    def message(self, last):
        buttons = [button for message in last for button in message.buttons]
        if buttons and self.random.random() < 0.6:
            return self.random.choice(buttons).payload, None
        if self.random.random() < 0.04:
            return self.random.choice(TEXTS), None
        return "words", [self.command() for _ in range(self.random.choice([0, 1, 1, 2, 3, 5]))]

    def maybe_fail(self):
        if self.random.random() < 0.03:
            raise rt.CallError("stub failed")

    async def action(self, turn):
        self.maybe_fail()
        slot = self.random.choice(list(self.program.slots))
        turn.slots[slot] = self.value(slot)

    async def understand(self, turn):
        return []

    async def call(self, tool, arguments, **options):
        self.maybe_fail()
        return {"content": [], "structuredContent": {"appointment_confirmed": True}}

    async def run(self, turn, call):
        self.maybe_fail()
        for slot in call.exit_slots:
            turn.slots[slot] = "chosen"
        return AgentResult(self.random.choice(["completed", "input_required"]), "agent speaks")

    async def cancel(self, memory):
        pass


async def play(assistant, store):
    program = assistant.program
    world, replies = World(program, seed=1), []
    async with assistant.open(
        store=store,
        seed=1,
        offline=True,
        understanding=world,
        actions=dict.fromkeys(program.actions, world.action),
        tools={server.name: world for server in program.endpoints.mcp_servers},
        agents=dict.fromkeys(program.agents, world),
    ) as bot:
        for conversation in range(CONVERSATIONS):
            last = []
            for _ in range(TURNS):
                text, commands = world.message(last)
                async with asyncio.timeout(60):
                    reply = await bot.send(str(conversation), text, commands=commands)
                replies.append(reply)
                last = reply.messages
    return replies


@pytest.mark.parametrize("project", SOUND_PROJECTS)
async def test_no_command_breaks_the_engine_and_json_loses_nothing(project, tmp_path):
    assistant = load(CORPUS / project, tmp_path / "compiled")
    replies = await play(assistant, MemoryStore())
    again = await play(assistant, ThroughJson())
    assert [reply.messages for reply in again] == [reply.messages for reply in replies]

    events = [event for reply in replies for event in reply.events]
    expected = ("stub failed", "steps ran in one turn", "no variation of", "is not set")
    errors = {event["message"] for event in events if event["event"] == "error"}
    assert not {error for error in errors if not any(cause in error for cause in expected)}
    started = {event["flow_id"] for event in events if event["event"] == "flow_started"}
    assert len(started) > 10  # the play did reach the flows and the patterns
