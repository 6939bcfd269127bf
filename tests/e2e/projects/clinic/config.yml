language: en
pipeline:
  - name: CompactLLMCommandGenerator
policies:
  - name: FlowPolicy
  - name: EnterpriseSearchPolicy
    check_relevancy: true
