flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
        next:
          - if: 1 < slots.cups < 9
            then:
              - action: utter_sorry
                next: END
          - else: END
