agent:
  name: porter
  protocol: a2a
  description: finds and cancels rooms
configuration:
  agent_card: sub_agents/porter/card.json
