slots:
  note:
    type: text
responses:
  utter_ask_note:
    - text: Any note?
  utter_sent:
    - text: It is on its way.
