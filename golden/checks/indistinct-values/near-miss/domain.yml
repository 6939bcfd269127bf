slots:
  blend:
    type: categorical
    values: [assam, sencha, ceylon]
responses:
  utter_ask_blend:
    - text: Which blend?
