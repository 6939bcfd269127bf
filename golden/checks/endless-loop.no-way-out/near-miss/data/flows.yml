flows:
  order_tea:
    description: order a pot of tea
    steps:
      - id: announce
        action: utter_done
      - action: action_listen
        next: announce
