flows:
  log_in:
    description: log in
    persisted_slots: [verified]
    steps:
      - collect: password
      - set_slots:
          - verified: true
      - action: utter_welcome
  pay:
    description: send money
    if: slots.verified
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
