responses:
  utter_hello:
    - text: Opening hours: noon to ten
