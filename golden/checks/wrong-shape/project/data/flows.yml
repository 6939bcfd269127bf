flows:
  book_table:
    description: book a table
    steps:
      - action: utter_hello
