slots:
  title:
    type: text
  weeks:
    type: float
  format:
    type: categorical
    values: [print, audio]
  loan_id:
    type: text
  first_shelf:
    type: text
  fine:
    type: float

responses:
  utter_ask_title:
    - text: Which book?
  utter_ask_weeks:
    - text: For how many weeks?
  utter_ask_format:
    - text: Print or audio?
