slots:
  card:
    type: text
  tier:
    type: categorical
    values: [child, adult, senior]
  loans:
    type: list
  member:
    type: any
  blocked:
    type: bool
  age:
    type: float

responses:
  utter_may_borrow:
    - text: You may borrow books.

actions:
  - action_load_member
