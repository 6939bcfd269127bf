flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
      - collect: ok
        ask_before_filling: true
        next:
          - if: slots.ok
            then: send
          - else:
              - action: utter_stopped
                next: END
      - id: send
        call: send_money
        mcp_server: bank
        mapping:
          input:
            - {param: to, slot: payee}
            - {param: sum, slot: amount}
          output: []
      - action: utter_sent
