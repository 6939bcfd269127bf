action_endpoint:
  url: https://bot:${ACTIONS_PASSWORD}@actions.example.com/webhook
tracker_store:
  type: sql
  dialect: postgresql
  url: db.example.com
  username: bot
  password: ${DB_PASSWORD}
