flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
        next: confirm
      - id: confirm
        action: utter_done
