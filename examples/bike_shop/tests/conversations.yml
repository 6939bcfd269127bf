stub_mcp_tools:
  quote_rental:
    structuredContent: { price: 36, in_stock: true }
  sold out::quote_rental:
    structuredContent: { price: 56, in_stock: false }
  reserve_bike:
    structuredContent: { reference: B7, item: city bike, price: 36 }
  book_tour:
    structuredContent: { reference: B8, item: ridge tour, price: 40 }

stub_agents:
  tour_guide:
    - { status: input_required, message: Flat or hilly? }
    - { slots: { tour: ridge } }

test_cases:
  - test_case: rents a bike
    steps:
      - user: A city bike for a month, please
        commands:
          - StartFlow(rent_bike)
          - SetSlot(bike, city)
          - SetSlot(days, 30)
        assertions:
          - bot_uttered: { utter_name: utter_days_out_of_range }
      - user: Three days, then
        commands:
          - SetSlot(days, 3)
        assertions:
          - bot_uttered: { text_matches: "comes to €36" }
      - user: /SetSlots(rental_confirmed=true)
        assertions:
          - tool_called: { name: reserve_bike, arguments: { bike: city, days: 3 } }
          - bot_uttered: { text_matches: reference is B7 }

  - test_case: sold out
    steps:
      - user: An electric bike for two days
        commands:
          - StartFlow(rent_bike)
          - SetSlot(bike, electric)
          - SetSlot(days, 2)
        assertions:
          - bot_uttered: { utter_name: utter_sold_out }
          - flow_completed: { flow_id: rent_bike }

  - test_case: books the tour that the guide settles on
    steps:
      - user: Do you run tours?
        commands:
          - StartFlow(join_tour)
      - bot: Flat or hilly?
      - user: Hilly
        commands:
          - ContinueAgent()
      - bot: You're on the ridge tour. The reference is B8.
