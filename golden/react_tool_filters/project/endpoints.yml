mcp_servers:
  - name: catalogue
    url: http://localhost:9000/mcp
    type: http
  - name: front_desk
    url: http://localhost:9001/mcp
    type: http
