slots:
  cups:
    type: float
responses:
  utter_ask_cups:
    - text: How many cups?
  utter_sorry:
    - text: Sorry, we cannot do that.
