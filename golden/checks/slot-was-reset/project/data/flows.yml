flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: name
      - link: pay_bill

  pay_bill:
    description: pay for the tea
    steps:
      - action: utter_thanks
