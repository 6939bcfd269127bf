responses:
  utter_done:
    - text: It is on its way.
  utter_sorry:
    - text: Sorry, we cannot do that.
