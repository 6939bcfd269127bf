flows:
  recommend:
    description: recommends something to read
    steps:
      - call: librarian
