agent:
  name: tea_expert
  description: recommends a blend
connections:
  mcp_servers:
    - name: kitchen
