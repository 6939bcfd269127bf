"""A small bank, which most tests of the engine talk to."""

from textwrap import dedent, indent

SLOTS = """
payee: {type: text}
amount: {type: float}
sure: {type: bool}
account: {type: categorical, values: [Current, Savings]}
card: {type: text}
verified: {type: bool, mappings: [{type: controlled}]}
"""
RESPONSES = """
utter_ask_payee: [{text: Who?}]
utter_ask_amount: [{text: How much?}]
utter_ask_sure: [{text: "Send {amount} to {payee}?"}]
utter_ask_account: [{text: Which account?}]
utter_ask_card: [{text: Which card?}]
utter_too_little: [{text: More please.}]
utter_large: [{text: That is a lot.}]
utter_sent: [{text: Sent.}]
utter_balance: [{text: Plenty.}]
utter_blocked: [{text: Blocked.}]
"""
FLOWS = """
pay:
  name: pay someone
  description: pay
  steps:
    - collect: payee
    - collect: amount
      rejections: [{if: slots.amount < 1, utter: utter_too_little}]
      next:
        - if: slots.amount > 1000
          then: [{action: utter_large, next: confirm}]
        - else: confirm
    - {id: confirm, collect: sure, ask_before_filling: true}
    - action: utter_sent
balance:
  description: balance
  steps: [{collect: account}, {action: utter_balance}]
block:
  name: block a card
  description: block
  steps: [{collect: card}, {action: utter_blocked}]
"""


def bank(flows="", slots="", responses="", more=""):
    sections = {
        "slots": SLOTS + dedent(slots),
        "responses": RESPONSES + dedent(responses),
        "flows": FLOWS + dedent(flows),
    }
    return "".join(f"{k}:{indent(v, '  ')}\n" for k, v in sections.items()) + dedent(more)
