slots:
  reference:
    type: text
    mappings:
      - type: controlled
  tour:
    type: categorical
    values: [harbour, vineyards, ridge]

responses:
  utter_opening_hours:
    - text: We're open every day from 8:00 to 19:00.
  utter_tour_booked:
    - text: You're on the {tour} tour. The reference is {reference}.
