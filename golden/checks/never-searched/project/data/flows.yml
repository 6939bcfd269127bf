flows:
  pattern_search:
    description: answers from the documents
    steps:
      - action: utter_no_knowledge_base
