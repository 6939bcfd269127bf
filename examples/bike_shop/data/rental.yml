flows:
  rent_bike:
    name: rent a bike
    description: Rent or hire a city, mountain or electric bike for some days.
    steps:
      - collect: bike
        description: The kind of bike.
      - collect: days
        description: How many days the rental lasts.
        rejections:
          - if: slots.days < 1 or slots.days > 14
            utter: utter_days_out_of_range
      - call: quote_rental
        mcp_server: shop
        mapping:
          input:
            - { param: bike, slot: bike }
            - { param: days, slot: days }
          output:
            - { slot: price, value: result.structuredContent.price }
            - { slot: in_stock, value: result.structuredContent.in_stock }
        next:
          - if: slots.in_stock
            then: confirm
          - else:
              - action: utter_sold_out
                next: END
      - id: confirm
        collect: rental_confirmed
        description: Whether the user accepts the price.
        ask_before_filling: true
        next:
          - if: slots.rental_confirmed
            then: reserve
          - else:
              - action: utter_nothing_booked
                next: END
      - id: reserve
        call: reserve_bike
        mcp_server: shop
        mapping:
          input:
            - { param: bike, slot: bike }
            - { param: days, slot: days }
          output:
            - { slot: reference, value: result.structuredContent.reference }
      - action: utter_bike_reserved
