slots:
  size:
    type: categorical
    values: [double]

responses:
  utter_ask_size:
    - text: Which size?
