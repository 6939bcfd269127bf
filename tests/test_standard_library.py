"""The runtime's core needs only the standard library."""

import subprocess
import sys

from tests.support.projects import compile_to, write_project

PROJECT = """
slots:
  amount: {type: float}
  sure: {type: bool}
actions: [pay]
responses:
  utter_ask_amount: [{text: How much?}]
  utter_ask_sure: [{text: "Pay {amount}?"}]
  # The defaults of these two are in Jinja2, which is an adapter.
  utter_corrected_previous_input: [{text: Changed.}]
  utter_ask_continue_interrupted_flow_confirmation: [{text: Go on?}]
  utter_hours: [{text: Nine to five.}]
flows:
  pay:
    description: pay a bill
    steps:
      - collect: amount
      - collect: sure
        ask_before_filling: true
        next: [{if: slots.sure, then: [{action: pay, next: END}]}, {else: END}]
  hours:
    description: give the opening hours
    steps: [{action: utter_hours}]
"""
CONVERSATION = """
import sys
before = set(sys.modules)

import asyncio
from bills import assistant
from flowc_runtime import SetSlot

async def pay(turn):
    turn.say_text(f"Paid {turn.slots.amount:g}.")

async def talk(store):
    async with assistant.open(store=store, offline=True, actions={"pay": pay}) as bot:
        for text in "pay a bill", "/SetSlots(amount=5)", "/StartFlow(hours)", "/StartFlow(pay)":
            await bot.send("ada", text)
        await bot.send("ada", commands=[SetSlot("amount", 6)])
        reply = await bot.send("ada", "yes")
        assert reply.messages[0].text == "Paid 6.", reply

asyncio.run(talk("memory://"))
asyncio.run(talk("sqlite:///bills.db"))
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""


def test_a_conversation_loads_nothing_else(tmp_path):
    compile_to(write_project(tmp_path / "project", PROJECT), tmp_path / "bills")
    loaded = subprocess.check_output([sys.executable, "-c", CONVERSATION], text=True, cwd=tmp_path)
    assert set(loaded.split()) - sys.stdlib_module_names == {"bills", "flowc_runtime"}
