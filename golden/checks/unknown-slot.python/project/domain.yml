slots:
  guest:
    type: text
  welcomed:
    type: text
actions:
  - action_welcome
responses:
  utter_hello:
    - text: Hello.
