flows:
  book_table:
    steps:
      - action: utter_hello
