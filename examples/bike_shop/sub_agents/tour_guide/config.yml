agent:
  name: tour_guide
  description: Helps the user choose one of the shop's guided tours.

configuration:
  llm:
    model_group: main
  timeout: 60

connections:
  mcp_servers:
    - name: shop
      include_tools: [list_tours]
