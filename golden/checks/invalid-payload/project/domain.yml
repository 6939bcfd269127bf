slots:
  guests:
    type: float

responses:
  utter_ask_guests:
    - text: For how many?
      buttons:
        - title: Two
          payload: /setslots(guests=2)
  utter_booked:
    - text: Booked.
