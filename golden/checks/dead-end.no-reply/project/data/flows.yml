flows:
  take_note:
    description: take note
    run_pattern_completed: false
    steps:
      - collect: note
