slots:
  guests:
    type: float

responses:
  utter_ask_guests:
    - text: For how many?
      translation:
        de: Für wie viele?
  utter_booked:
    - text: Booked.
