mcp_servers:
  - name: till
    url: http://localhost:8080/mcp
