responses:
  utter_hello:
    - text: Hello.
