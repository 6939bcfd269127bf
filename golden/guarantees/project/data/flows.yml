flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
        rejections:
          - if: slots.amount > 1000
            utter: utter_too_much
      - action: action_screen_payee
      - collect: ok
        ask_before_filling: true
        next:
          - if: slots.ok
            then: check
          - else:
              - action: utter_stopped
                next: END
      - id: check
        noop: true
        next:
          - if: slots.verified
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
