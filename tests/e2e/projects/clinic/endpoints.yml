mcp_servers:
  - {name: diary, url: "${DIARY_URL}", type: http}
action_endpoint:
  actions_module: actions
