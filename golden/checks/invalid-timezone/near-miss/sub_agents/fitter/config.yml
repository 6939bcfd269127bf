agent:
  name: fitter
  description: takes measurements
configuration:
  timezone: America/New_York
connections:
  mcp_servers:
    - name: shop
