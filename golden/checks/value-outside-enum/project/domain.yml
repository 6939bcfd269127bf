slots:
  size:
    type: categorical
    values: [single, double, suite]

responses:
  utter_ask_size:
    - text: Which size?
