intents:
  - order_tea

responses:
  utter_done:
    - text: It is on its way.
