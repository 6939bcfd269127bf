slots:
  name:
    type: text
responses:
  utter_ask_name:
    - text: What name is it for?
  utter_sorry:
    - text: Sorry, we cannot do that.
