flows:
  order_tea:
    description: order a pot of tea
    steps:
      - action: utter_sorry
        next: END
      - id: serve
        collect: cups
      - action: utter_done
