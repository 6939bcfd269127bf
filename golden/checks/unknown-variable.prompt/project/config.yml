pipeline:
  - name: CompactLLMCommandGenerator
    prompt_template: prompt.jinja2
