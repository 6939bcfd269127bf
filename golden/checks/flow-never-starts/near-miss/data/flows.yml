flows:
  order_tea:
    description: order a pot of tea
    if: false
    nlu_trigger:
      - intent: order
    steps:
      - action: utter_done
