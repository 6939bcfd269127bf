slots:
  payee:
    type: text
  amount:
    type: float
responses:
  utter_ask_payee:
    - text: Who is it for?
  utter_ask_amount:
    - text: How much?
  utter_sent:
    - text: It is on its way.
  utter_too_much:
    - text: That is over the limit.
