mcp_servers:
  - name: till
    url: http://127.0.0.1:8000/mcp
