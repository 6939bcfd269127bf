flows:
  pay:
    description: send money
    if: slots.verified
    steps:
      - collect: payee
      - collect: amount
      - id: send
        call: send_money
        mcp_server: bank
        mapping:
          input:
            - {param: to, slot: payee}
            - {param: sum, slot: amount}
          output: []
      - action: utter_sent
