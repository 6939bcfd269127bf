slots:
  payee:
    type: text
  amount:
    type: float
  ok:
    type: bool
responses:
  utter_ask_payee:
    - text: Who is it for?
  utter_ask_amount:
    - text: How much?
  utter_ask_ok:
    - text: "Send {amount} to {payee}?"
  utter_sent:
    - text: It is on its way.
  utter_stopped:
    - text: Nothing was sent.
