pipeline:
  - name: CompactLLMComandGenerator
