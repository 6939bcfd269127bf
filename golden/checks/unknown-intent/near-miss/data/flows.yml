flows:
  order_tea:
    description: order a pot of tea
    nlu_trigger:
      - intent: thirsty
    steps:
      - action: utter_done
