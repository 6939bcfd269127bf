slots:
  blend:
    type: categorical
    values: [assam, sencha, Assam]
responses:
  utter_ask_blend:
    - text: Which blend?
