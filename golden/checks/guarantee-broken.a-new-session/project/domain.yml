slots:
  payee:
    type: text
  amount:
    type: float
  password:
    type: text
  verified:
    type: bool
    mappings:
      - type: controlled
responses:
  utter_ask_payee:
    - text: Who is it for?
  utter_ask_amount:
    - text: How much?
  utter_ask_password:
    - text: Your password?
  utter_sent:
    - text: It is on its way.
  utter_welcome:
    - text: You are logged in.
actions:
  - action_screen_payee
