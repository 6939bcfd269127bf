event_broker:
  type: kafka
