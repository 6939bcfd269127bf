flows:
  pattern_completed:
    description: order a pot of tea
    steps:
      - call: pay_bill

  pay_bill:
    description: pay for the tea
    steps:
      - action: utter_done
