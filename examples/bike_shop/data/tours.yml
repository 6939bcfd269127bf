flows:
  join_tour:
    name: join a tour
    description: Find a guided ride or tour, and book a place on it.
    steps:
      - call: tour_guide
        exit_if:
          - slots.tour is not null
      - call: book_tour
        mcp_server: shop
        mapping:
          input:
            - { param: tour, slot: tour }
          output:
            - { slot: reference, value: result.structuredContent.reference }
      - action: utter_tour_booked
