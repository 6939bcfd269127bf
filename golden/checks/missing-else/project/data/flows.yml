flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
        next:
          - if: slots.cups > 6
            then:
              - action: utter_sorry
                next: END
      - action: utter_done
