agent: {name: lab, protocol: A2A, description: Explains test results.}
configuration: {agent_card: sub_agents/lab/card.json}
