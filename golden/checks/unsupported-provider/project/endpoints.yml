model_groups:
  - id: main
    models:
      - provider: bedrock
        model: large
