mcp_servers:
  - {name: shop, url: "https://shop.example/mcp", type: https}
  - {name: outlet, url: "https://outlet.example/mcp", type: https}
