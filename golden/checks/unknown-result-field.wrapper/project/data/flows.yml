flows:
  reserve:
    description: reserves a room
    steps:
      - call: reserve_room
        mcp_server: hotel
        mapping:
          input: []
          output:
            - slot: booking_ref
              value: result.structuredContent.ref
