slots:
  postcode:
    type: text
    validation:
      rejections:
        - if: not slots.postcode matches "^\d{4}$"
          utter: utter_bad_postcode
      refill_utter: utter_postcode_again

responses:
  utter_ask_postcode:
    - text: What is your postcode?
  utter_bad_postcode:
    - text: A postcode has four digits.
  utter_postcode_again:
    - text: Could you give it again?
