flows:
  order_tea:
    description: order a pot of tea
    steps:
      - call: find_table
        mcp_server: kichen
        mapping:
          input: []
          output:
            - slot: table
              value: result.content
