slots:
  title:
    type: text
  weeks:
    type: float
  on_shelf:
    type: bool
  loan_made:
    type: bool

responses:
  utter_ask_title:
    - text: Which book?
  utter_ask_weeks:
    - text: For how many weeks?
  utter_out_on_loan:
    - text: Somebody else has it.

actions:
  - check_shelf
