slots:
  guests:
    type: float

responses:
  utter_ask_guests:
    - text: For how many?
  utter_booked:
    - text: Booked.
