flows:
  pattern_complete:
    description: order a pot of tea
    steps:
      - action: utter_done
