mcp_servers:
  - name: shop
    url: http://127.0.0.1:8731/mcp
    type: http

model_groups:
  - id: main
    models:
      - provider: openai
        model: gpt-6-luna
