flows:
  reserve:
    description: reserves a room
    steps:
      - collect: size
      - call: reserve_room
        mcp_server: hotel
        mapping:
          input:
            - {param: size, slot: size}
          output: []
