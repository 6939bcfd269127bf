flows:
  study_room:
    name: book a study room
    description: books a study room for a member who has signed in
    if: slots.signed_in
    always_include_in_prompt: true
    nlu_trigger:
      - intent: ask_for_room
    translation:
      nl:
        name: een studieruimte boeken
    steps:
      - action: action_book_room
