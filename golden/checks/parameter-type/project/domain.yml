slots:
  nights:
    type: bool

responses:
  utter_ask_nights:
    - text: How many nights?
