agent:
  name: fitter
  description: takes measurements
configuration:
  agent_card: sub_agents/fitter/card.json
