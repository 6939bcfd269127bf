agent:
  name: fitter
  description: takes measurements
  protocol: A2A
configuration:
  agent_card: sub_agents/fitter/card.json
  push_notification_url: https://shop.example
