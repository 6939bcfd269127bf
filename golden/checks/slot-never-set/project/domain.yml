slots:
  name:
    type: text
  table:
    type: text
responses:
  utter_thanks:
    - text: Thank you, {name}.
actions:
  - action_find_guest
