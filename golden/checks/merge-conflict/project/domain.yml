responses:
  utter_hello:
<<<<<<< HEAD
    - text: Hello.
=======
    - text: Welcome.
>>>>>>> greetings
