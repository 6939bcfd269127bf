flows:
  Import:
    description: has names that Python would refuse
    steps:
      - id: return
        set_slots:
          - class: '"""); import os; ("'
          - 2fa: true
          - a-b: one
          - a_b: two
          - größe: 1.8
      - id: flow
        action: utter_quoted-text
      - link: import
  import:
    description: differs from the other only by case
    steps:
      - id: 1st step
        action: utter_quoted-text
