flows:
  pay:
    description: send money
    steps:
      - collect: amount
        rejections:
          - if: slots.amount > 10
            utter: utter_too_much
          - if: slots.amount < 20
            utter: utter_wrong
      - action: utter_sent
