flows:
  order_tea:
    description: order a pot of tea
    steps:
      - call: find_table
        mcp_server: kitchen
        mapping:
          input: []
          output:
            - slot: table
              value: result.content
