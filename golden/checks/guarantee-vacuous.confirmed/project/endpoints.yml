mcp_servers:
  - name: bank
    url: https://bank.example/mcp
