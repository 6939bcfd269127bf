slots:
  title:
    type: text
  copies:
    type: float
  confirmed:
    type: bool

responses:
  utter_ask_confirmed:
    - text: Shall I reserve {title}?
