agent:
  name: clerk
  description: Answers questions about orders.
connections:
  mcp_servers:
    - name: till
