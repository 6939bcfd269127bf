flows:
  order_tea:
    description: order a pot of tea
    steps:
      - link: pay_bill

  pay_bill:
    description: pay for the tea
    steps:
      - action: utter_done
      - link: pattern_search
