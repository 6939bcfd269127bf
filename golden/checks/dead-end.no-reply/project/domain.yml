slots:
  note:
    type: text
responses:
  utter_ask_note:
    - text: Any note?
