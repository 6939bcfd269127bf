action_endpoint:
  url: https://bot:made-up@actions.example.com/webhook
tracker_store:
  type: sql
  dialect: postgresql
  url: db.example.com
  username: bot
  password: made-up
