slots:
  class:
    type: text
  2fa:
    type: bool
  a-b:
    type: text
  a_b:
    type: text
  größe:
    type: float

responses:
  utter_quoted-text:
    - text: 'She said "it''s \ fine".'
