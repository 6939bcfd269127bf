agent:
  name: booking_desk
  description: >-
    Looks up the user's booking, explains what a cancellation would refund,
    and cancels it if they want that.

configuration:
  llm:
    model_group: main
  module: sub_agents.booking_desk.agent.BookingDesk
  timeout: 60

connections:
  mcp_servers:
    - name: shop
      include_tools: [find_booking, cancel_booking]
