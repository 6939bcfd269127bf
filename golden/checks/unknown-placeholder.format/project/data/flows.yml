flows:
  book_table:
    description: book a table
    steps:
      - collect: guests
      - action: utter_booked
