flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: cups
        next:
          - if: slots.cups > 6
            then: refuse
          - else: accept
      - id: refuse
        action: utter_sorry
        next: accept
      - id: accept
        action: utter_done
