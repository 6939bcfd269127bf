slots:
  to_go:
    type: bool
  name:
    type: text
responses:
  utter_ask_to_go:
    - text: Is it to go?
  utter_ask_name:
    - text: What name is it for?
  utter_thanks:
    - text: Thank you, {name}.
