flows:
  order_tea:
    description: order a pot of tea
    steps:
      - action: utter_{{slots.blend}}
