mcp_servers:
  - {name: shop, url: "https://shop.example/mcp", type: https}
