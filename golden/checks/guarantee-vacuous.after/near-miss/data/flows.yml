flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
        rejections:
          - if: slots.amount > 1000
            utter: utter_too_much
        next:
          - if: slots.amount > 500
            then: screen
          - else:
              - action: utter_stopped
                next: END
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
