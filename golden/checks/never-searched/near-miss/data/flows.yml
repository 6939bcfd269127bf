flows:
  pattern_search:
    description: answers from the documents
    steps:
      - action: action_trigger_search
