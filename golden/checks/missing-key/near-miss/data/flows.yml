flows:
  book_table:
    description: book a table
    steps:
      - collect: guests
        rejections:
          - if: slots.guests > 8
            utter: utter_too_many
