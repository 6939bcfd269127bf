flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: name
        next:
          - if: slots.name > "m"
            then:
              - action: utter_sorry
                next: END
          - else: END
