"""A small bank for the tests of crashes and redeploys, and its stand-in MCP server."""

import asyncio

from tests.support.projects import build

BANK = """
slots:
  recipient: {type: text}
  amount: {type: float}
  speed: {type: categorical, values: [slow, fast]}
  sure: {type: bool}
  fee: {type: float, mappings: [{type: controlled}]}
responses:
  utter_ask_recipient: [{text: To whom?}]
  utter_ask_amount: [{text: How much?}]
  utter_ask_speed: [{text: How fast?}]
  utter_ask_sure: [{text: "Send {amount} to {recipient}?"}]
  utter_paying: [{text: One moment.}]
  utter_paid: [{text: "Sent {amount} to {recipient}."}]
actions: [notify]
mcp_servers:
  - {name: bank, url: "${BANK_URL}", type: http}
flows:
  pay:
    description: send money
    run_pattern_completed: false
    steps:
      - collect: recipient
      - call: details
      - call: quote
        mcp_server: bank
        mapping:
          input: [{param: amount, slot: amount}]
          output: [{slot: fee, value: result.structuredContent.fee}]
      - collect: sure
      - action: utter_paying
      - call: transfer
        mcp_server: bank
        mapping:
          input: [{param: to, slot: recipient}, {param: amount, slot: amount}]
          output: []
      - call: balance
        mcp_server: bank
        mapping: {input: [], output: []}
      - action: notify
      - action: utter_paid
  details:
    description: the details of a payment
    if: false
    steps:
      - collect: amount
      - collect: speed
"""
_SETTINGS = '[tool.flowc]\nrepeatable-tools = ["quote", "balance"]\n'


def compile_bank(folder, *edits):
    """The bank, after each `(old, new)` replacement in its YAML."""
    yaml = BANK
    for old, new in edits:
        assert old in yaml, old
        yaml = yaml.replace(old, new)
    return build(folder, yaml, {"pyproject.toml": _SETTINGS})


class Outside:
    """The bank's tools and its action. The call named `hang_in` never returns, once."""

    def __init__(self):
        self.calls = []
        self.hang_in = None
        self.hanging = asyncio.Event()

    def open(self, assistant, store):
        return assistant.open(store=store, tools={"bank": self}, actions={"notify": self._notify})

    async def call(self, tool, arguments, **options):
        self.calls.append(tool)
        if tool == self.hang_in:
            self.hang_in = None
            self.hanging.set()
            await asyncio.Future()
        return {"content": [], "structuredContent": {"fee": 1.5}}

    async def _notify(self, turn):
        await self.call("notify", {})


def said(reply):
    return [message.response.removeprefix("utter_") for message in reply.messages]
