responses:
  utter_hours:
    - text: We are open from nine to five.
