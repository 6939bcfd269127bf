flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: name
        next:
          - if: not slots.name matches "^[a-z]+([ -][a-z]+)*$"
            then:
              - action: utter_sorry
                next: END
          - else: END
