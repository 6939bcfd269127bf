flows:
  front_desk:
    description: help with a stay
    steps:
      - call: porter
