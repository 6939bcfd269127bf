# The repair patterns that every assistant has. A project replaces one by reusing its id.
# Collecting a slot is native to the runtime, unless a project defines
# `pattern_collect_information`.
flows:
  pattern_cancel_flow:
    description: Stops the flow that the user no longer wants.
    steps:
      - action: action_cancel_flow
      - action: utter_flow_cancelled_rasa

  pattern_cannot_handle:
    description: Answers a message that gave no usable command.
    steps:
      - noop: true
        next:
          - if: '{"cannot_handle_chitchat" "cannot_handle_not_supported"} contains context.reason'
            then:
              - action: utter_cannot_handle
                next: END
          - if: context.reason = "cannot_handle_no_relevant_answer"
            then:
              - action: utter_no_relevant_answer_found
                next: END
          - else:
              - action: utter_ask_rephrase
                next: END

  pattern_chitchat:
    description: Answers small talk.
    steps:
      - action: utter_cannot_handle

  pattern_clarification:
    description: Asks which of several flows the user means.
    steps:
      - noop: true
        next:
          - if: context.names
            then:
              - action: action_clarify_flows
              - action: utter_clarification_options_rasa
                next: END
          - else:
              - action: utter_clarification_no_options_rasa
                next: END

  pattern_code_change:
    description: Starts afresh when a new build has no place for the conversation.
    steps:
      - action: utter_inform_code_change
      - action: action_clean_stack

  pattern_completed:
    description: Offers more help once the last flow is over.
    steps:
      - action: utter_can_do_something_else

  pattern_continue_interrupted:
    description: Offers to go back to a flow that another one interrupted.
    steps:
      - noop: true
        next:
          - if: context.multiple_flows_interrupted
            then:
              - collect: interrupted_flow_to_continue
                description: The name of the paused flow to go back to, or "none".
                ask_before_filling: true
                next:
                  - if: slots.interrupted_flow_to_continue matches "(?i)^(none|neither|no)$"
                    then: give_up
                  - else: go_back
          - else:
              - collect: continue_interrupted_flow_confirmation
                description: Whether the user wants to go back to the paused flow.
                ask_before_filling: true
                next:
                  - if: slots.continue_interrupted_flow_confirmation
                    then: go_back
                  - else: give_up
      - id: go_back
        action: action_continue_interrupted_flow
        next: END
      - id: give_up
        action: action_cancel_interrupted_flows

  pattern_correction:
    description: Changes an earlier answer, and goes back to where it was given.
    steps:
      - action: action_correct_flow_slot
        next:
          - if: context.is_reset_only
            then: END
          - else:
              - action: utter_corrected_previous_input
                next: END

  pattern_customer_satisfaction:
    description: Asks how the conversation went.
    steps:
      - collect: csat_score
        ask_before_filling: true
        next:
          - if: slots.csat_score = "satisfied"
            then:
              - action: utter_csat_thank_you_satisfied
                next: END
          - else:
              - action: utter_csat_thank_you_unsatisfied
                next: END

  pattern_external_agent_processing:
    description: Answers a message that arrives while an agent works in the background.
    steps:
      - action: utter_agent_busy

  pattern_human_handoff:
    description: Answers a request for a person.
    steps:
      - action: action_handoff_metric
      - action: utter_human_handoff_not_available

  pattern_internal_error:
    description: Apologises for a failure, or for a message that cannot be read.
    steps:
      - noop: true
        next:
          - if: context.error_type = "rasa_internal_error_user_input_too_long"
            then:
              - action: utter_user_input_too_long_error_rasa
                next: END
          - if: context.error_type = "rasa_internal_error_user_input_empty"
            then:
              - action: utter_user_input_empty_error_rasa
                next: END
          - else:
              - action: utter_internal_error_rasa
                next: END

  pattern_repeat_bot_messages:
    description: Says the last reply again.
    steps:
      - action: action_repeat_bot_messages

  pattern_restart:
    description: Forgets the conversation.
    nlu_trigger:
      - intent: restart
    steps:
      - action: action_restart

  pattern_search:
    description: Answers a question that no flow covers.
    steps:
      - action: utter_no_knowledge_base

  pattern_session_start:
    description: Opens a session.
    nlu_trigger:
      - intent: session_start
    steps:
      - action: action_session_start

  pattern_skip_question:
    description: Explains that a question needs an answer.
    steps:
      - action: utter_skip_question_answer

  pattern_user_silence:
    description: Prompts a caller who has gone quiet, and hangs up the third time.
    nlu_trigger:
      - intent: silence_timeout
    persisted_slots:
      - consecutive_silence_timeouts
    steps:
      - noop: true
        next:
          - if: slots.consecutive_silence_timeouts = 0
            then:
              - id: first_silence
                set_slots:
                  - consecutive_silence_timeouts: 1
              - action: action_repeat_bot_messages
                next: END
          - if: slots.consecutive_silence_timeouts = 1
            then:
              - id: second_silence
                set_slots:
                  - consecutive_silence_timeouts: 2
              - action: utter_ask_still_there
                next: END
          - else:
              - action: utter_inform_hangup
              - action: action_hangup
                next: END

  pattern_validate_slot:
    description: Checks a value against its slot's own rules, and asks until one passes.
    steps:
      - id: check
        action: action_run_slot_rejections
        next:
          - if: slots.{{context.validate}} is not null
            then: END
          - else: ask
      - id: ask
        action: "{{context.refill_utter}}"
      - id: ask_by_action
        action: "{{context.refill_action}}"
      - action: action_listen
        next: check
