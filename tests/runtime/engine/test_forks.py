import json

import pytest

from flowc_runtime import CancelFlow, SetSlot, StartFlow
from flowc_runtime.engine.state import State
from flowc_runtime.stores.memory import MemoryStore
from tests.support.projects import build

pytestmark = pytest.mark.anyio

PROJECT = """
flows:
  pay:
    description: Pay.
    steps:
      - collect: amount
        next:
          - if: slots.amount > 100
            then: payee
          - if: slots.amount < 0
            then: END
          - else: payee
      - id: payee
        collect: payee
slots: {amount: {type: float}, payee: {type: text}}
responses:
  utter_ask_amount: [text: "How much?"]
  utter_ask_payee: [text: "To whom?"]
"""
START = [StartFlow("pay")]


@pytest.fixture
async def bot(tmp_path):
    async with build(tmp_path, PROJECT).open(store=MemoryStore()) as bot:
        yield bot


async def state_after(bot, name, *messages):
    for commands in messages:
        await bot.send(name, commands=commands)
    return await bot.host.store.read(name)


async def test_a_fork_is_whole_and_goes_its_own_way(bot):
    state = await state_after(bot, "ada", START, [SetSlot("amount", 5)])
    saved, fork = json.dumps(state.to_json()), state.fork()
    await state_after(bot, "ada", [SetSlot("amount", 6)], [SetSlot("payee", "Bo")])
    assert json.dumps(fork.to_json()) == saved != json.dumps(state.to_json())
    assert State.from_json(json.loads(saved)).key() == fork.key() != state.key()


async def test_a_key_ignores_the_way_to_a_state(bot):
    direct = await state_after(bot, "ada", START, [SetSlot("amount", 5)])
    roundabout = await state_after(bot, "bob", START, [CancelFlow()], START, [SetSlot("amount", 5)])
    other = await state_after(bot, "eve", START, [SetSlot("amount", 6)])
    assert direct.stack[0].id != roundabout.stack[0].id
    assert len({direct.key(), roundabout.key()}) == 1
    assert direct.key() != other.key()


@pytest.mark.parametrize(("amount", "edge"), [(500, 0), (-1, None), (5, 2)])
async def test_a_step_numbers_its_edge_where_the_target_does_not_tell(bot, amount, edge):
    reply = await bot.send("ada", commands=[*START, SetSlot("amount", amount)])
    step = next(event for event in reply.events if event["event"] == "step")
    assert step.get("edge") == edge
