agent:
  name: librarian
  description: Knows the catalogue

configuration:
  module: sub_agents.librarian.hooks.Librarian

connections:
  mcp_servers:
    - name: catalogue
