flows:
  choose_book:
    description: helps a reading group to choose a book
    steps:
      - call: librarian
        exit_if:
          - slots.title is not null
          - slots.copies > 0
      - collect: confirmed
