mcp_servers:
  - name: catalogue
    url: http://localhost:9000/mcp
    type: http

model_groups:
  - id: reasoning
    models:
      - provider: openai
        model: large
