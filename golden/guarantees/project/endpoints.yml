mcp_servers:
  - name: bank
    url: https://bank.example/mcp
action_endpoint:
  actions_module: actions
