flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: milk
        next:
          - if: slots.milk = True
            then:
              - action: utter_sorry
                next: END
          - else: END
