flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
      - id: screen
        action: action_screen_payee
      - id: send
        call: send_money
        mcp_server: bank
        mapping:
          input:
            - {param: to, slot: payee}
            - {param: sum, slot: amount}
          output: []
      - action: utter_sent
