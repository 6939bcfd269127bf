slots:
  milk:
    type: bool
responses:
  utter_ask_milk:
    - text: With milk?
  utter_sorry:
    - text: Sorry, we cannot do that.
