agent:
  name: other_libraries
  protocol: a2a
  description: Finds a book in other libraries

configuration:
  agent_card: ./sub_agents/other_libraries/card.json
  push_notification_url: https://library.example
