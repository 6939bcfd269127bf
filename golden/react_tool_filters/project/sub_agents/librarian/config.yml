agent:
  name: librarian
  description: Knows the catalogue

connections:
  mcp_servers:
    - name: catalogue
      include_tools:
        - search
    - name: front_desk
      exclude_tools:
        - waive_fine
