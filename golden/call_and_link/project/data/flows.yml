flows:
  renew:
    description: renews all loans
    steps:
      - call: identify
      - action: utter_renewed
      - link: farewell
  identify:
    description: asks who the user is
    if: False
    steps:
      - collect: card
  farewell:
    description: says goodbye
    run_pattern_completed: false
    steps:
      - action: utter_thanks
