mcp_servers:
  - name: till
    url: http://127.0.0.1:8000/mcp
    meta_map:
      static:
        tenant_id: north
        com.example/region: eu
