pipeline:
  - name: CompactLLMCommandGenerator
    llm:
      model_group: main
