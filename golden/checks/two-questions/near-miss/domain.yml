slots:
  cups:
    type: float
responses:
  utter_ask_cups:
    - text: How many cups?
actions:
  - validate_cups
