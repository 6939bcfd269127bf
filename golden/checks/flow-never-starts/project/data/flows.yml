flows:
  order_tea:
    description: order a pot of tea
    if: false
    steps:
      - action: utter_done
