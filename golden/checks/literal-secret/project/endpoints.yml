model_groups:
  - id: main
    models:
      - {provider: openai, api_key: made-up-key, model: small}
