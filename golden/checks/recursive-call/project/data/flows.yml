flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
      - call: pay_bill

  pay_bill:
    description: pay for the tea
    steps:
      - action: utter_done
      - call: order_tea
