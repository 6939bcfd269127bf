agent:
  name: other_libraries
  protocol: A2A
  description: Finds a book in other libraries

configuration:
  agent_card: https://loans.example/.well-known/agent-card.json
  auth:
    api_key: "${LOANS_KEY}"
    header_name: X-Loans-Key
    header_format: "Key {key}"
