mcp_servers:
  - name: hotel
    url: https://hotel.example/mcp
    type: https
