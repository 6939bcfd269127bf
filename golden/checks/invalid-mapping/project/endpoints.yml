mcp_servers:
  - name: kitchen
    url: http://localhost:8000/mcp
    type: http
