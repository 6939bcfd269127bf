flows:
  eligibility:
    description: decides whether a member may borrow
    steps:
      - action: action_load_member
        next:
          - if: slots.card is null
            then: END
          - if: not slots.card matches "^\d{8}$"
            then: END
          - if: slots.blocked is true
            then: END
          - if: slots.tier = "child" and (slots.age < 6 or slots.member.guardian is undefined)
            then: END
          - if: '{"adult" "senior"} contains slots.tier'
            then: END
          - if: slots.loans is not empty and slots.loans contains "atlas" and not slots.blocked
            then: END
          - else: welcome
      - id: welcome
        action: utter_may_borrow
