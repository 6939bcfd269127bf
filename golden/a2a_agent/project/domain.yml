slots:
  title:
    type: text

responses:
  utter_ask_title:
    - text: Which book?
  utter_on_its_way:
    - text: We will write when it arrives.
