flows:
  book_table:
    description: book a table
    steps:
      - collect: guests
      - noop: true
        next:
          - if: slots.guests > 8
            then:
              - action: utter_too_many
                next: END
          - else: END
