slots:
  card:
    type: text
  book_count:
    type: float
  first_block:
    type: text

responses:
  utter_ask_card:
    - text: What is your card number?
