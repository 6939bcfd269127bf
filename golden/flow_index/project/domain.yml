intents:
  - ask_for_room

slots:
  signed_in:
    type: bool
    initial_value: false
    mappings:
      - type: controlled
        run_action_every_turn: action_check_session

actions:
  - action_check_session
  - action_book_room

session_config:
  session_expiration_time: 15
  carry_over_slots_to_new_session: false
