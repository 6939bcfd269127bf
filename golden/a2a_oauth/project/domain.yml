slots:
  title:
    type: text

responses:
  utter_ask_title:
    - text: Which book?
