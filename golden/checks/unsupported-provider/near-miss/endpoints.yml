model_groups:
  - id: main
    models:
      - provider: self-hosted
        model: large
        api_base: http://gateway.example/v1
  - id: embeddings
    models:
      - provider: huggingface_local
        model: small
