flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: name
        next:
          - if: slots.name is NULL
            then:
              - action: utter_sorry
                next: END
          - else: END
