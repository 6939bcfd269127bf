flows:
  order_from_elsewhere:
    description: orders a book from another library
    steps:
      - collect: title
      - call: other_libraries
      - action: utter_on_its_way
