flows:
  reserve:
    description: reserves a room
    steps:
      - collect: nights
      - collect: guests
      - call: reserve_room
        mcp_server: hotel
        mapping:
          input:
            - {param: nights, slot: nights}
            - {param: guests, slot: guests}
          output: []
