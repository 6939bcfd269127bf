flows:
  pattern_cannot_handle:
    description: answers what the assistant cannot help with
    steps:
      - noop: true
        next:
          - if: "'{{context.reason}}' = 'cannot_handle_chitchat'"
            then:
              - action: utter_stick_to_books
                next: END
          - else:
              - action: utter_ask_rephrase
                next: END
  pattern_collect_information:
    description: asks until a slot is filled
    steps:
      - id: start
        action: action_run_slot_rejections
      - action: validate_{{context.collect}}
        next:
          - if: "slots.{{context.collect}} is not null"
            then: END
          - else: ask
      - id: ask
        action: "{{context.utter}}"
      - action: action_listen
        next: start
