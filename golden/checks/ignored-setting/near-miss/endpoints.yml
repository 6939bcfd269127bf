event_broker:
