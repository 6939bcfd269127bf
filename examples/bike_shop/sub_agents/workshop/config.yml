agent:
  name: workshop
  protocol: A2A
  description: The workshop next door, which prices repairs.

configuration:
  agent_card: sub_agents/workshop/agent_card.json
