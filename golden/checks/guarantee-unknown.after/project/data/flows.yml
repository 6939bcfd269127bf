flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
      - call: quote
        mcp_server: bank
        mapping:
          input: []
          output:
            - {slot: small, value: "{{ 1 < 2 }}"}
        next:
          - if: slots.small
            then: screen
          - else: send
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
