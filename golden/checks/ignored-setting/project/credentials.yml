rest:
slack:
  slack_channel: help
