slots:
  nights:
    type: float
  breakfast:
    type: bool

responses:
  utter_ask_nights:
    - text: How many nights?
  utter_ask_breakfast:
    - text: With breakfast?
