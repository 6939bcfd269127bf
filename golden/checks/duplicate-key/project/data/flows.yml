flows:
  book_table:
    description: book a table
    steps:
      - action: utter_ask_guests
        action: utter_too_many
