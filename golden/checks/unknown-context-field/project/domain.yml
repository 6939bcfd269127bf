responses:
  utter_sorry:
    - text: Sorry, we cannot do that.
