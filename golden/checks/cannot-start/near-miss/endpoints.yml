tracker_store:
  type: SQL
  dialect: postgresql
  url: localhost
