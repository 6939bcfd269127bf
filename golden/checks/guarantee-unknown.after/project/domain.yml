slots:
  payee:
    type: text
  amount:
    type: float
  small:
    type: bool
    mappings:
      - type: controlled
responses:
  utter_ask_payee:
    - text: Who is it for?
  utter_ask_amount:
    - text: How much?
  utter_sent:
    - text: It is on its way.
actions:
  - action_screen_payee
