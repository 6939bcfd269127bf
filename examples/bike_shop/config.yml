language: en
pipeline:
  - name: CompactLLMCommandGenerator
    llm:
      model_group: main
policies:
  - name: FlowPolicy
  - name: EnterpriseSearchPolicy
    use_generative_llm: false
