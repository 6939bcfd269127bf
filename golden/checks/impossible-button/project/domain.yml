slots:
  area:
    type: categorical
    values: [garden, terrace]

responses:
  utter_ask_area:
    - text: Where?
      buttons:
        - title: Terrace
          payload: /SetSlots(area=terace)
  utter_booked:
    - text: Booked.
