flows:
  transfer:
    description: sends money to someone
    steps:
      - collect: recipient
      - collect: amount
        rejections:
          - if: slots.amount <= 0
            utter: utter_bad_amount
        next:
          - if: slots.amount > 1000
            then:
              - action: utter_large_amount
                next: confirm
          - else: confirm
      - id: confirm
        collect: confirmed
        next:
          - if: slots.confirmed
            then:
              - action: utter_sent
                next: END
          - else:
              - action: utter_not_sent
                next: END
