agent: {name: triage, description: Finds out how urgent a complaint is.}
connections:
  mcp_servers:
    - {name: diary, include_tools: [free_times]}
