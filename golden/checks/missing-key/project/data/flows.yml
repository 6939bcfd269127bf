flows:
  book_table:
    description: book a table
    steps:
      - collect: guests
        rejections:
          - condition: slots.guests > 8
            response: utter_too_many
