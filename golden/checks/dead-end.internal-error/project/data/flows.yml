flows:
  pay:
    description: send money
    steps:
      - id: ask
        collect: amount
        next:
          - if: slots.amount > 1000
            then: ask
          - else: done
      - id: done
        action: utter_sent
