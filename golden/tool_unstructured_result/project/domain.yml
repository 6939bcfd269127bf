slots:
  card:
    type: text
  loan_text:
    type: text

responses:
  utter_ask_card:
    - text: What is your card number?
