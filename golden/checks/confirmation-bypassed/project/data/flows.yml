flows:
  give_back:
    description: refund an order
    steps:
      - collect: go_ahead
        ask_before_filling: true
        next:
          - if: slots.go_ahead
            then: refund
          - else: END
      - id: refund
        call: refund
        mcp_server: till
  advise:
    description: answer questions
    steps:
      - call: clerk
