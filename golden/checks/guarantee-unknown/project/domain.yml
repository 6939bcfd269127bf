slots:
  payee:
    type: text
  amount:
    type: float
  iban:
    type: text
responses:
  utter_ask_payee:
    - text: Who is it for?
  utter_ask_amount:
    - text: How much?
  utter_ask_iban:
    - text: Which account?
  utter_sent:
    - text: It is on its way.
  utter_wrong:
    - text: That will not do.
