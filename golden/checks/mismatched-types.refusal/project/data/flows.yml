flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: confirmed
        next:
          - if: not slots.confirmed
            then: END
          - else:
              - action: utter_ordered
                next: END
