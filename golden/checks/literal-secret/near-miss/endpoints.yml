model_groups:
  - id: main
    models:
      - {provider: openai, api_key: "${MODEL_KEY}", model: small}
