agent:
  name: fitter
  description: takes measurements
connections:
  mcp_servers:
    - name: shop
    - name: outlet
      exclude_tools: [refund]
