mcp_servers:
  - name: hotel
    url: http://hotel.example/mcp
