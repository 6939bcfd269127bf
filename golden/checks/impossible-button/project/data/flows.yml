flows:
  book_table:
    description: book a table
    steps:
      - collect: area
      - action: utter_booked
