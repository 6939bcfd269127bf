flows:
  book_table:
    description: book a table
    steps:
      - collect: guests
