flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
      - collect: iban
        rejections:
          - if: not slots.iban matches "^DE[0-9]{20}$"
            utter: utter_wrong
      - id: send
        call: send_money
        mcp_server: bank
        mapping:
          input:
            - {param: to, slot: payee}
            - {param: sum, slot: amount}
          output: []
      - action: utter_sent
