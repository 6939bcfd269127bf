language: en
pipeline:
  - name: CompactLLMCommandGenerator
    llm:
      model_group: main
policies:
  - name: FlowPolicy
