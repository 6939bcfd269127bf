flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
      - link: pay_bill

  pay_bill:
    description: pay for the tea
    steps:
      - action: utter_done
      - link: order_tea
