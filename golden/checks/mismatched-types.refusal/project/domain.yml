slots:
  confirmed:
    type: text
responses:
  utter_ask_confirmed:
    - text: Shall I order it?
      buttons:
        - title: Order it
          payload: /SetSlots(confirmed=true)
        - title: Cancel
          payload: /SetSlots(confirmed=false)
  utter_ordered:
    - text: Ordered.
