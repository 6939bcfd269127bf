mcp_servers:
  - name: shop
    url: ${SHOP_URL}
    type: http
