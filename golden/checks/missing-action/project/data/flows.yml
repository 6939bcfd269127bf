flows:
  order_tea:
    description: order a pot of tea
    steps:
      - action: action_boil_water
