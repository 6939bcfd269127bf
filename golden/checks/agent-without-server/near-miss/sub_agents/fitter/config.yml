agent:
  name: fitter
  description: takes measurements
connections:
  mcp_servers:
    - name: shop
