pipeline:
  - name: CompactLLMCommandGenerator
