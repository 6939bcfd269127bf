slots:
  blend:
    type: categorical
    values: [assam, sencha]
responses:
  utter_ask_blend:
    - text: Which blend?
  utter_sorry:
    - text: Sorry, we cannot do that.
