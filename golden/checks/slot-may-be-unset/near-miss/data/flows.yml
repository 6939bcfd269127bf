flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: to_go
        next:
          - if: slots.to_go
            then:
              - collect: name
                next: thanks
          - else: END
      - id: thanks
        action: utter_thanks
