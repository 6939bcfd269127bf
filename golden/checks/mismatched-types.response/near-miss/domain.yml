slots:
  outside:
    type: bool

responses:
  utter_ask_outside:
    - text: Outside?
  utter_booked:
    - condition:
        - {type: slot, name: outside, value: true}
      text: Bring a coat.
    - text: Booked.
