responses:
  utter_hello:
    - text: Café.
