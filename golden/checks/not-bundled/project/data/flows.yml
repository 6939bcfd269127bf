flows:
  greet:
    description: say hello
    steps:
      - action: utter_hello
