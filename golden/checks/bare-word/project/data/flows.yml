flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: blend
        next:
          - if: slots.blend = sencha
            then:
              - action: utter_sorry
                next: END
          - else: END
