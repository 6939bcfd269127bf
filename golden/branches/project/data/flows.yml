flows:
  late_fee:
    description: works out the fine for a late book
    steps:
      - id: ask
        collect: days_late
        next:
          - if: slots.days_late < 0
            then:
              - set_slots:
                  - days_late: null
                next: ask
          - if: slots.days_late = 0
            then:
              - action: utter_no_fine
                next: END
          - else: how_late
      - id: how_late
        noop: true
        next:
          - if: slots.days_late >= 90
            then:
              - action: utter_lost
                next:
                  - action: utter_fine
                    next: END
          - else:
              - action: utter_fine
                next: END
