agent:
  name: fitter
  description: takes measurements
configuration:
  module: sub_agents.fitter.hooks.Fitter
connections:
  mcp_servers:
    - name: shop
