flows:
  reserve_book:
    description: reserves copies of a book
    persisted_slots: [branch]
    steps:
      - collect: title
        description: the title of the book, without its author, its publisher or any subtitle that follows a colon
      - collect: copies
        utter: utter_how_many
        rejections:
          - if: slots.copies > 5
            utter: utter_too_many
          - if: slots.copies < 1
            utter: utter_at_least_one
      - collect: branch
      - collect: confirmed
        ask_before_filling: true
        force_slot_filling: true
