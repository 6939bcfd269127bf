slots:
  card:
    type: text
  overdue:
    type: bool
  loan_id:
    type: text

responses:
  utter_ask_card:
    - text: What is your card number?
