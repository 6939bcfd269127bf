mcp_servers:
  - name: front_desk
    url: http://localhost:9000/mcp
    type: http
