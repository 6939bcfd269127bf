flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
        next:
          - if: slots.cups > 2 and slots.cups < 5 or slots.cups = 0
            then:
              - action: utter_sorry
                next: END
          - else: END
