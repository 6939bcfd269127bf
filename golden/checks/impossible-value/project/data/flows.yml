flows:
  order_tea:
    description: order a pot of tea
    steps:
      - collect: blend
        next:
          - if: slots.blend = "Sencha"
            then:
              - action: utter_sorry
                next: END
          - else: END
