slots:
  guests:
    type: float

responses:
  utter_ask_guests:
    - text: For how many?
  utter_booked:
    - text: "Booked{% if guests > 6 %} in the back room{% endif %}."
      metadata: {template: jinja}
