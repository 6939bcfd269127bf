slots:
  format:
    type: categorical
    values: [print, audio]

responses:
  utter_ask_format:
    - text: Print or audio?
      translation:
        nl: Papier of audio?
      buttons:
        - title: Print
          payload: /SetSlots(format=print)
          translation:
            nl:
              title: Papier
              payload: /SetSlots(format=print)
        - title: Audio
          payload: /SetSlots(format=audio)
  utter_where:
    - text: It is on the first floor.
    - text: Take the stairs, and turn left.
    - text: It is in the app.
      condition: slots.format = "audio"
    - text: Here is a map.
      channel: web
      image: https://library.example/map.png
      condition:
        - type: slot
          name: format
          value: print
  utter_terms:
    - text: |
        You chose {{ format | upper }}.
        A loan lasts three weeks, and you can renew it twice unless somebody else has asked for the same book.
      metadata:
        template: jinja
        rephrase: false
      custom:
        card: {kind: terms, weeks: 3}
