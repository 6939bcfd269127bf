agent:
  name: porter
  description: finds and cancels rooms
connections:
  mcp_servers:
    - name: hotel
