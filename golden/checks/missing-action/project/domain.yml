actions:
  - action_boil_water
