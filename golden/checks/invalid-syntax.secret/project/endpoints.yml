tracker_store:
  type: sql
  password: made: up
