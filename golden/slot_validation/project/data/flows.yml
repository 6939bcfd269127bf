flows:
  move_house:
    description: changes the user's address
    steps:
      - collect: postcode
