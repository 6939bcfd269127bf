agent:
  name: other_libraries
  protocol: A2A
  description: Finds a book in other libraries

configuration:
  agent_card: https://loans.example/.well-known/agent-card.json
  auth:
    oauth:
      client_id: "${LOANS_CLIENT}"
      client_secret: "${LOANS_SECRET}"
      token_url: https://loans.example/token
      scope: orders
