slots:
  title:
    type: text
  copies:
    type: float
  branch:
    type: categorical
    values: [central, harbour]
  confirmed:
    type: bool

responses:
  utter_ask_title:
    - text: Which book?
  utter_how_many:
    - text: How many copies?
  utter_too_many:
    - text: We lend five copies at most.
  utter_at_least_one:
    - text: It has to be at least one.
  utter_ask_confirmed:
    - text: Shall I reserve {title}?

actions:
  - action_ask_branch
  - validate_title
