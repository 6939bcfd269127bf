agent:
  name: helper
  description: Helps with anything.
connections:
  mcp_servers:
    - name: bank
      include_tools: [send_money]
