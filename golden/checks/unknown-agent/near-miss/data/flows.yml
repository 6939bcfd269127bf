flows:
  order_tea:
    description: order a pot of tea
    steps:
      - call: tea_expert
