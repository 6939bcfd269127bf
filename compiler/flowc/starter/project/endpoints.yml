mcp_servers:
  - name: shop
    url: http://127.0.0.1:8765/mcp
    type: http

model_groups:
  # Reads OPENAI_API_KEY. For a server of your own, add its `api_base`.
  - id: main
    models:
      - provider: openai
        model: gpt-6-luna
