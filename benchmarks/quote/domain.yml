slots:
  days:
    type: float
    initial_value: 3
  price:
    type: float

responses:
  utter_price:
    - text: That comes to {price}.
