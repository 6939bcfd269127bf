mcp_servers:
  - name: bank
    url: https://bank.example/mcp
action_endpoint:
  url: https://actions.example/webhook
