model_groups:
  - id: understanding
    models:
      - provider: self-hosted
        model: small
        api_base: http://localhost:8000/v1
        api_key: ${MODEL_KEY}
        temperature: 0

mcp_servers:
  - name: catalogue
    url: ${CATALOGUE_URL}
    type: http
    api_key: ${CATALOGUE_KEY}
    header_name: X-Key
    header_format: "{key}"
    meta_map:
      static:
        caller: assistant
      from_slots:
        - slot: card
          param: member

action_endpoint:
  url: http://localhost:5055/webhook

tracker_store:
  type: SQL
  dialect: sqlite
  db: conversations.db
