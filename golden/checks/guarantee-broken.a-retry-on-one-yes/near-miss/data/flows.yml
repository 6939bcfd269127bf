flows:
  pay:
    description: send money
    steps:
      - collect: payee
      - collect: amount
      - id: confirm
        collect: ok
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
          output:
            - {slot: sent, value: result.structuredContent.sent}
        next:
          - if: slots.sent
            then: done
          - else: confirm
      - id: done
        action: utter_sent
