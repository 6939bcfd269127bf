flows:
  show_bill:
    description: show the bill
    steps:
      - call: get_bill
        mcp_server: till
        mapping:
          input: []
          output:
            - {slot: bill, value: result.structuredContent}
      - action: utter_bill
