flows:
  book_table:
    description: book a table
    steps:
      - collect: guests
        ask_before_filing: true
