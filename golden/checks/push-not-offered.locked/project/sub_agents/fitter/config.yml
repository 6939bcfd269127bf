agent:
  name: fitter
  description: takes measurements
  protocol: A2A
configuration:
  agent_card: https://fitter.example
  push_notification_url: https://shop.example
