slots:
  days_late:
    type: float

responses:
  utter_ask_days_late:
    - text: How many days late is it?
  utter_no_fine:
    - text: There is nothing to pay.
  utter_fine:
    - text: There is a small fine.
  utter_lost:
    - text: We count it as lost.
