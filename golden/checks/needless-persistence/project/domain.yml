slots:
  cups:
    type: float
  name:
    type: text
responses:
  utter_ask_cups:
    - text: How many cups?
  utter_ask_name:
    - text: What name is it for?
