slots:
  blend:
    type: categorical
    values: [assam, sencha]
responses:
  utter_ask_blend:
    - text: Which blend?
  utter_brewing:
    - text: That takes four minutes.
      condition: slots.blend = "assam"
