responses:
  utter_stick_to_books:
    - text: I only know about books.
