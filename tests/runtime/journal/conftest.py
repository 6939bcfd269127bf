"""A bank whose card, PIN and limit are private."""

import json
from contextlib import AsyncExitStack

import pytest

from flowc_runtime.host import journal
from tests.support.projects import build

CARD, PIN = "5105105105105100", "8462"

BANK = """
session_config: {session_expiration_time: 60, carry_over_slots_to_new_session: false}
slots:
  card: {type: text}
  pin: {type: text}
  pin_again: {type: text}
  salary: {type: float}
  ill: {type: bool}
  token: {type: any, mappings: [{type: controlled}]}
  receipt: {type: text, mappings: [{type: controlled}]}
  sure: {type: bool}
actions: [action_token]
responses:
  utter_ask_card: [{text: Which card?}]
  utter_bad_card: [{text: "{card} is no card."}]
  utter_ask_pin: [{text: Your PIN?}]
  utter_ask_pin_again: [{text: Again?}]
  utter_ask_salary: [{text: Your salary?}]
  utter_ask_ill: [{text: Are you ill?}]
  utter_ask_sure:
    - text: "Charge {card}?"
      buttons: [{title: "Yes", payload: /SetSlots(sure=true)}]
  utter_charged:
    - text: "Charged the card that ends in {{ slots.card[-4:] }}: {{ slots.receipt }}"
      metadata: {template: jinja}
  utter_differs: [{text: They differ.}]
  utter_rich: [{text: "{salary} is plenty."}]
  utter_poor: [{text: Too little.}]
  utter_hours: [{text: Nine to five.}]
mcp_servers:
  - {name: bank, url: "http://127.0.0.1:1/mcp", type: http}
flows:
  pay:
    description: pay by card
    run_pattern_completed: false
    steps:
      - collect: card
        rejections: [{if: 'not (slots.card matches "^[0-9]{16}$")', utter: utter_bad_card}]
      - collect: sure
        ask_before_filling: true
      - action: action_token
      - call: charge
        mcp_server: bank
        mapping:
          input: [{param: card, slot: card}, {param: token, slot: token}]
          output: [{slot: receipt, value: result.structuredContent.receipt}]
      - action: utter_charged
  loan:
    description: ask for a loan
    run_pattern_completed: false
    steps:
      - collect: pin
      - collect: pin_again
        next:
          - if: slots.pin != slots.pin_again
            then: [{action: utter_differs, next: END}]
          - else: earns
      - id: earns
        collect: salary
      - collect: ill
        next:
          - if: slots.salary > 70000 and not slots.ill
            then: [{action: utter_rich, next: END}]
          - else: [{action: utter_poor, next: END}]
  hours:
    description: give the opening hours
    run_pattern_completed: false
    steps: [{action: utter_hours}]
"""
PRIVATE = '[tool.flowc]\nprivate-slots = ["card", "token", "salary", "ill"]'
RULES = "privacy: {rules: [{slot: pin, anonymization: {type: mask}}, {slot: pin_again}]}"
TOKEN = {"value": 'tøk"en-77', "uses": [913377]}


class Bank:
    """Its results quote what they are sent."""

    failure = None

    async def call(self, tool, arguments, **_):
        if self.failure:
            raise self.failure
        content = [{"type": "text", "text": json.dumps(arguments)}]
        return {"content": content, "structuredContent": {"receipt": f"R{arguments['card']}x"}}


async def action_token(turn):
    turn.slots.token = TOKEN


def _build(folder, private):
    endpoints = BANK[BANK.index("mcp_servers") : BANK.index("flows:")] + RULES
    files = {"pyproject.toml": PRIVATE, "endpoints.yml": endpoints} if private else {}
    assistant = build(folder, BANK, files)
    assistant.root = folder / "project"
    return assistant


@pytest.fixture(scope="session")
def public(tmp_path_factory):
    return _build(tmp_path_factory.mktemp("public"), private=False)


@pytest.fixture(scope="session")
def private(tmp_path_factory):
    return _build(tmp_path_factory.mktemp("private"), private=True)


@pytest.fixture
async def opened(tmp_path):
    """Each call stands for another replica."""
    async with AsyncExitStack() as stack:

        async def open_one(assistant, **options):
            usual = {
                "store": f"sqlite:///{tmp_path}/bank.db",
                "journal": True,
                "offline": True,
                "tools": {"bank": Bank()},
                "actions": {"action_token": action_token},
            }
            return await stack.enter_async_context(assistant.open(**usual | options))

        yield open_one


async def entries(bot):
    return await journal.read(bot.host.store, "ada")


def of_kind(entry, kind):
    return [event for event in entry["events"] if event["event"] == kind]


async def pay(bot, **options):
    for number, text in enumerate(["/StartFlow(pay)", CARD, "/SetSlots(sure=true)"]):
        reply = await bot.send("ada", text, idempotency_key=str(number), **options)
    return reply


def let_time_pass(bot, seconds):
    clock = bot.host.services.clock
    bot.host.services.clock = lambda: clock() + seconds
