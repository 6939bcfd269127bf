# Run with `flowc test`. `commands` stand in for the model, and stubs for the server.
stub_mcp_tools:
  find_order:
    structuredContent: { delivery_day: Tuesday }
  an unknown order::find_order:
    structuredContent: { delivery_day: null }

test_cases:
  - test_case: an order on its way
    steps:
      - user: Where is my order?
        commands:
          - StartFlow(track_order)
      - utter: utter_ask_order_number
      - user: It's 1001
        commands:
          - SetSlot(order_number, 1001)
      - bot: Order 1001 arrives on Tuesday.

  - test_case: an unknown order
    steps:
      - user: Where is order 7?
        commands:
          - StartFlow(track_order)
          - SetSlot(order_number, 7)
      - utter: utter_order_not_found
