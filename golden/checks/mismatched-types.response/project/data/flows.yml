flows:
  book_table:
    description: book a table
    steps:
      - collect: outside
      - action: utter_booked
