rules:
  - rule: greet
    steps:
      - intent: greet
      - action: utter_hello
