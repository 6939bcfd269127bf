flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: blend
      - action: utter_brewing
