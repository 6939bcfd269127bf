flows:
  order_tea:
    description: order a pot of tea
    steps:
      - set_slots:
          - cups: 12
      - call: brew
        mcp_server: till
        mapping:
          input:
            - {param: cups, slot: cups}
          output: []
