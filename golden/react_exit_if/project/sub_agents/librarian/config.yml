agent:
  name: librarian
  description: Knows the catalogue

connections:
  mcp_servers:
    - name: catalogue
