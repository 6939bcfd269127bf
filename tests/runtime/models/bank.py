"""A small project for the tests of understanding, and ways to read a reply."""

FLOWS = """
slots:
  payee: {type: text}
  amount: {type: float}
  speed: {type: categorical, values: [standard, same day]}
  sure: {type: bool}
  verified: {type: bool, mappings: [{type: controlled}]}
responses:
  utter_ask_payee: [{text: To whom?}]
  utter_ask_amount: [{text: How much?}]
  utter_ask_speed: [{text: How fast?}]
  utter_ask_sure: [{text: Sure?}]
  utter_sent: [{text: "Sent {amount} to {payee}, {speed}: {sure}."}]
  utter_balance: [{text: You have 12 crowns., metadata: {rephrase: true}}]
  utter_card: [{text: Done., metadata: {rephrase: false}}]
flows:
  pay:
    description: send money to somebody
    steps:
      - collect: payee
        description: who gets the money
      - call: terms
      - collect: sure
        ask_before_filling: true
      - action: utter_sent
  terms:
    description: the terms of a payment
    if: false
    steps:
      - collect: amount
        description: in crowns
      - collect: speed
  check_balance:
    description: say how much is in the account
    steps: [{action: utter_balance}]
  freeze_card:
    description: freeze a card
    steps: [{action: utter_card}]
  order_card:
    description: order a card
    steps: [{action: utter_card}]
  close_account:
    description: close the account for good
    if: slots.verified
    steps: [{action: utter_card}]
"""
MODEL = """
pipeline:
  - name: CompactLLMCommandGenerator
    llm: {model_group: main}
model_groups:
  - id: main
    models: [{provider: openai, model: small}]
"""


def said(reply):
    """Each message's response name, or else its text."""
    return [(m.response or m.text).removeprefix("utter_") for m in reply.messages]


def events(reply, kind):
    return [event for event in reply.events if event["event"] == kind]
