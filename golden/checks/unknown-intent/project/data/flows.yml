flows:
  order_tea:
    description: order a pot of tea
    nlu_trigger:
      - intent: order_tae
    steps:
      - action: utter_done
