flows:
  pattern_cancel_flow:
    description: order a pot of tea
    steps:
      - action: action_cancel_flow
        next:
          - if: context.cancelled_name = "tea"
            then:
              - action: utter_sorry
                next: END
          - else: END
