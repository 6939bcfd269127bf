flows:
  order_tea:
    description: order a pot of tea
    steps:
      - action: action_find_guest
      - action: utter_thanks
