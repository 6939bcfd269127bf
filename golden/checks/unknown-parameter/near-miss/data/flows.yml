flows:
  reserve:
    description: reserves a room
    steps:
      - collect: nights
      - call: reserve_room
        mcp_server: hotel
        mapping:
          input:
            - {param: nights, slot: nights}
          output: []
