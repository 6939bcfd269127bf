slots:
  guests:
    type: float
responses:
  utter_ask_guests:
    - text: For how many?
  utter_too_many:
    - text: We seat eight at most.
