agent:
  name: other_libraries
  protocol: A2A
  description: Finds a book in other libraries

configuration:
  agent_card: https://loans.example/.well-known/agent-card.json
  auth:
    token: "${LOANS_TOKEN}"
