flows:
  order_tea:
    description: order a pot of tea
    steps:
      - call: pay_bill
      - action: utter_done

  pay_bill:
    description: pay for the tea
    steps:
      - action: utter_done
      - link: pattern_search
