slots:
  card:
    type: text

responses:
  utter_ask_card:
    - text: What is your card number?
  utter_renewed:
    - text: Everything is renewed.
  utter_thanks:
    - text: Thank you for using the library.
