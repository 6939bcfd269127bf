flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
        rejections:
          - if: slots.amount > 1000
            utter: utter_too_much
      - id: send
        call: send_money
        mcp_server: bank
        mapping:
          input:
            - {param: to, slot: payee}
            - {param: sum, slot: amount}
          output: []
      - action: utter_sent
