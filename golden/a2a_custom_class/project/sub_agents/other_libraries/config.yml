agent:
  name: other_libraries
  protocol: a2a
  description: Finds a book in other libraries

configuration:
  agent_card: ./sub_agents/other_libraries/card.json
  module: sub_agents.other_libraries.hooks.OtherLibraries
