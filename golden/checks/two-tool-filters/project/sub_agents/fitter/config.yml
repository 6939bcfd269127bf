agent:
  name: fitter
  description: takes measurements
connections:
  mcp_servers:
    - name: shop
      include_tools: [measure]
      exclude_tools: [refund]
