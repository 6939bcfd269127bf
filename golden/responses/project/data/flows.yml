flows:
  find_book:
    description: says where a book is
    steps:
      - collect: format
      - action: utter_where
      - action: utter_terms
