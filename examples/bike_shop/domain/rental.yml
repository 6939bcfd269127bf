slots:
  bike:
    type: categorical
    values: [city, mountain, electric]
  days:
    type: float
  rental_confirmed:
    type: bool
  price:
    type: float
    mappings:
      - type: controlled
  in_stock:
    type: bool
    mappings:
      - type: controlled

responses:
  utter_ask_bike:
    - text: Which kind of bike would you like?
      buttons:
        - { title: City, payload: /SetSlots(bike=city) }
        - { title: Mountain, payload: /SetSlots(bike=mountain) }
        - { title: Electric, payload: /SetSlots(bike=electric) }
  utter_ask_days:
    - text: For how many days?
  utter_days_out_of_range:
    - text: We rent bikes for 1 to 14 days.
  utter_sold_out:
    - text: Sorry, every {bike} bike is out just now.
  utter_ask_rental_confirmed:
    - text: One {bike} bike for the day comes to €{price}. Shall I reserve it?
      condition: slots.days = 1
      buttons: &yes_or_no
        - { title: "Yes", payload: /SetSlots(rental_confirmed=true) }
        - { title: "No", payload: /SetSlots(rental_confirmed=false) }
    - text: One {bike} bike for {days} days comes to €{price}. Shall I reserve it?
      buttons: *yes_or_no
  utter_nothing_booked:
    - text: No problem. I haven't reserved anything.
  utter_bike_reserved:
    - text: Your {bike} bike is reserved. The reference is {reference}.
