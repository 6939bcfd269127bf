mcp_servers:
  - name: catalogue
    url: http://localhost:9000/mcp
    type: http
