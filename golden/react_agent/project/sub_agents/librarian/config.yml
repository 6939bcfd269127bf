agent:
  name: librarian
  description: Knows the catalogue

configuration:
  llm:
    model_group: reasoning
  prompt_template: sub_agents/librarian/prompt.jinja2
  timeout: 20
  max_retries: 1
  include_date_time: true
  timezone: Europe/Amsterdam

connections:
  mcp_servers:
    - name: catalogue
      include_tools:
        - search
        - reviews
