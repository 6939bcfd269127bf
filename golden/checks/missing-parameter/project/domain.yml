slots:
  nights:
    type: float

responses:
  utter_ask_nights:
    - text: How many nights?
