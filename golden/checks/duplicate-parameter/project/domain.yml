slots:
  nights:
    type: float
  guests:
    type: float

responses:
  utter_ask_nights:
    - text: How many nights?
  utter_ask_guests:
    - text: How many guests?
