tracker_store:
  type: redis
  url: localhost
