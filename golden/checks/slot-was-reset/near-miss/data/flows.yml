flows:
  order_tea:
    description: order a pot of tea
    persisted_slots: [name]
    steps:
      - collect: name
      - link: pay_bill

  pay_bill:
    description: pay for the tea
    if: false
    steps:
      - action: utter_thanks
