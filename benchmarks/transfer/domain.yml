slots:
  recipient:
    type: text
  amount:
    type: float
  confirmed:
    type: bool

responses:
  utter_ask_recipient:
    - text: Who is it for?
  utter_ask_amount:
    - text: How much?
  utter_bad_amount:
    - text: The amount must be above zero.
  utter_large_amount:
    - text: That is a large amount.
  utter_ask_confirmed:
    - text: Send {amount} to {recipient}?
  utter_sent:
    - text: Sent.
  utter_not_sent:
    - text: Nothing was sent.
  utter_can_do_something_else:
    - text: Anything else?
