pipeline:
  - name: CompactLLMCommandGenerator
    prompt_template: prompts/comands.jinja2
