pipeline:
  - name: CompactLLMCommandGenerator
    prompt_template: prompts/commands.jinja2
