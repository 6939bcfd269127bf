flows:
  reserve:
    description: reserves a room
    steps:
      - call: reserve_rooms
        mcp_server: hotel
        mapping:
          input: []
          output: []
