agent:
  name: fitter
  description: takes measurements
configuration:
  timezone: New York
connections:
  mcp_servers:
    - name: shop
