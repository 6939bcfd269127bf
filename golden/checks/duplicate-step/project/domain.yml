slots:
  cups:
    type: float
  milk:
    type: bool
responses:
  utter_ask_cups:
    - text: How many cups?
  utter_ask_milk:
    - text: With milk?
