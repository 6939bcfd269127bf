agent:
  name: fitter
  description: takes measurements
  protocol: A2A
configuration:
  agent_card: sub_agents/fitter/card.json
  module: sub_agents.fitter.hooks.Fitter
