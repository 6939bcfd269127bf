flows:
  pattern_completed:
    description: order a pot of tea
    steps:
      - action: utter_done
