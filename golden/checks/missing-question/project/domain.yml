slots:
  blend:
    type: categorical
    values: [assam, sencha]
responses:
  utter_ask_blned:
    - text: Which blend?
