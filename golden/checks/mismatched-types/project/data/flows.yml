flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: milk
        next:
          - if: slots.milk = "true"
            then:
              - action: utter_sorry
                next: END
          - else: END
