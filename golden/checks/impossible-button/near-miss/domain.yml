slots:
  area:
    type: categorical
    values: [garden, terrace]

responses:
  utter_ask_area:
    - text: Where?
      buttons:
        - title: Terrace
          payload: /SetSlots(area=Terrace)
  utter_booked:
    - text: Booked.
