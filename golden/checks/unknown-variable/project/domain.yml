slots:
  guests:
    type: float

responses:
  utter_ask_guests:
    - text: For how many?
  utter_booked:
    - text: "A table for {{ gests }} is yours."
      metadata: {template: jinja}
