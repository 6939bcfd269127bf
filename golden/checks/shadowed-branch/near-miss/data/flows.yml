flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
        next:
          - if: slots.cups > 4
            then: END
          - if: slots.cups > 2
            then:
              - action: utter_sorry
                next: END
          - else: END
