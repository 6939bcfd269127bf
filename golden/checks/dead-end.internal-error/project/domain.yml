slots:
  amount:
    type: float
responses:
  utter_ask_amount:
    - text: How much?
  utter_sent:
    - text: It is on its way.
