model_groups:
  - id: small
    models:
      - provider: openai
        model: gpt-4o-mini
