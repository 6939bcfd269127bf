agent:
  name: other_libraries
  protocol: A2A
  description: Finds a book in other libraries

configuration:
  agent_card: ./sub_agents/other_libraries/card.json
