"""A small bank, for the commands that explore a project."""

import json

from tests.support.projects import write_project

BANK = """
slots:
  payee: {type: text}
  amount: {type: float}
  note: {type: text}
  sure: {type: bool}
  verified: {type: bool, mappings: [{type: controlled}]}
  risk: {type: text, mappings: [{type: controlled}]}
  receipt: {type: text, mappings: [{type: controlled}]}
  currency: {type: text, mappings: [{type: controlled}]}
responses:
  utter_ask_payee: [{text: To whom?}]
  utter_ask_amount: [{text: How much?}]
  utter_ask_note: [{text: Any note?}]
  utter_ask_sure: [{text: "Send {amount} to {payee}?"}]
  utter_too_much: [{text: That is too much.}]
  utter_blocked: [{text: I cannot pay them.}]
  utter_stopped: [{text: Nothing was sent.}]
  utter_paid: [{text: "Sent. Receipt {receipt}."}]
  utter_hours: [{text: Nine to five.}]
actions: [screen_payee]
action_endpoint: {url: "http://127.0.0.1:9/webhook"}
mcp_servers:
  - {name: bank, url: "${BANK_URL}", type: http}
flows:
  pay:
    description: send money
    if: slots.verified
    steps:
      - collect: payee
      - action: screen_payee
        next:
          - if: slots.risk = "high"
            then:
              - action: utter_blocked
                next: END
          - else: how_much
      - id: how_much
        collect: amount
        rejections:
          - if: slots.amount > 100
            utter: utter_too_much
      - collect: note
      - set_slots:
          - currency: EUR
      - collect: sure
        ask_before_filling: true
        next:
          - if: not slots.sure
            then:
              - action: utter_stopped
                next: END
          - else: send
      - id: send
        call: send_money
        mcp_server: bank
        mapping:
          input:
            - {param: to, slot: payee}
            - {param: sum, slot: amount}
            - {param: memo, slot: note}
            - {param: currency, slot: currency}
          output:
            - {slot: receipt, value: result.structuredContent.receipt}
      - action: utter_paid
  hours:
    description: tell the opening hours
    steps:
      - action: utter_hours
"""
_TEXT = {"type": "string"}
_SEND_MONEY = {
    "inputSchema": {
        "type": "object",
        "properties": {"to": _TEXT, "sum": {"type": "number"}, "memo": _TEXT, "currency": _TEXT},
    },
    "outputSchema": {"type": "object", "properties": {"receipt": _TEXT}, "required": ["receipt"]},
}
LOCK = json.dumps(
    {"version": 1, "agents": {}, "mcp_servers": {"bank": {"tools": {"send_money": _SEND_MONEY}}}}
)


def write_bank(root, *edits, files=None):
    """Each edit is a pair of texts: one that is in `BANK`, and what replaces it."""
    text = BANK
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    return write_project(root, text, {"flowc.lock": LOCK} | (files or {}))
