slots:
  go_ahead:
    type: bool
responses:
  utter_ask_go_ahead:
    - text: Shall I refund it?
