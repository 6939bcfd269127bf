flows:
  order_tea:
    description: order a pot of tea
    steps:
      - id: announce
        action: utter_done
      - action: utter_sorry
        next: announce
