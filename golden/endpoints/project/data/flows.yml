flows:
  opening_hours:
    description: tells the user when the library is open
    steps:
      - action: utter_hours
