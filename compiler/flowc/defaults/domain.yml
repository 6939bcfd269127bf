# The slots and responses that every assistant has. A project replaces one by reusing its name.
slots:
  confirm_correction:
    type: bool
  continue_conversation:
    type: bool
  continue_interrupted_flow_confirmation:
    type: bool
  interrupted_flow_to_continue:
    type: text
  csat_score:
    type: categorical
    values: [satisfied, unsatisfied]
  max_clarification_options:
    type: float
    initial_value: 3
    mappings: &controlled
      - type: controlled
  silence_timeout:
    type: float
    initial_value: 7
    mappings: *controlled
  consecutive_silence_timeouts:
    type: float
    initial_value: 0
    mappings: *controlled
  language:
    type: text
    mappings: *controlled
  session_started_metadata:
    type: any
    mappings: *controlled
  mocked_datetime:
    type: any
    mappings: *controlled
  requested_slot:
    type: text
    mappings: *controlled

responses:
  utter_agent_busy:
    - text: I'm still working on that, and will tell you as soon as it's done.
      metadata: &plain
        rephrase: true
  utter_ask_confirm_correction:
    - text: Shall I make that change?
      buttons:
        - { title: "Yes", payload: /SetSlots(confirm_correction=true) }
        - { title: "No", payload: /SetSlots(confirm_correction=false) }
      metadata: *plain
  utter_ask_continue_conversation:
    - text: Do you need anything more?
      buttons:
        - { title: "Yes", payload: /SetSlots(continue_conversation=true) }
        - { title: "No", payload: /SetSlots(continue_conversation=false) }
      metadata: *plain
  utter_ask_continue_interrupted_flow_confirmation:
    - text: Shall we go back to "{{ context.interrupted_flow_options }}"?
      buttons:
        - { title: "Yes", payload: /SetSlots(continue_interrupted_flow_confirmation=true) }
        - { title: "No", payload: /SetSlots(continue_interrupted_flow_confirmation=false) }
      metadata: &jinja
        rephrase: true
        template: jinja
  utter_ask_csat_score:
    - text: Were you happy with my help?
      buttons:
        - { title: "Yes", payload: /SetSlots(csat_score=satisfied) }
        - { title: "No", payload: /SetSlots(csat_score=unsatisfied) }
      metadata: *plain
  utter_ask_interrupted_flow_to_continue:
    - text: "We left a few things unfinished. Which shall we go back to, if any: {{ context.interrupted_flow_options }}?"
      metadata: *jinja
  utter_ask_rephrase:
    - text: I didn't follow that. Could you put it another way?
      metadata: *plain
  utter_ask_still_there:
    - text: I can't hear you. Shall we go on?
      metadata: *plain
  utter_boolean_slot_rejection:
    - text: I can't take "{value}" here. I need a yes or a no.
      metadata: *plain
  utter_call_interrupted:
    - text: I was cut off while working on your last request, so I can't tell whether it went through. I haven't tried it again. Please check before you repeat it.
  utter_can_do_something_else:
    - text: What would you like to do next?
      metadata: *plain
  utter_cannot_handle:
    - text: That's outside what I can do here.
      metadata: *plain
  utter_categorical_slot_rejection:
    - text: '"{value}" isn''t one of the choices.'
      metadata: *plain
  utter_clarification_no_options_rasa:
    - text: Tell me a little more about what you need.
      metadata: *plain
  utter_clarification_options_rasa:
    - text: >-
        {{ "Do you mean this" if context.names | length == 1 else "Which of these do you mean" }}:
        {{ context.clarification_options }}?
      metadata: *jinja
  utter_closing_words:
    - text: Thanks for stopping by. Goodbye!
      metadata: *plain
  utter_corrected_previous_input:
    - text: >-
        {% set values = context.new_slot_values | reject("none") | join(", ") %}All right,
        {% if values %}I've changed that to {{ values }}{% else %}let's change that{% endif %}.
      metadata: *jinja
  utter_correction_too_late:
    - text: It's too late to change that, because I've already acted on it.
      metadata: *plain
  utter_csat_thank_you_satisfied:
    - text: Good to hear. Thanks for telling me.
      metadata: *plain
  utter_csat_thank_you_unsatisfied:
    - text: I'm sorry I fell short. Thanks for telling me.
      metadata: *plain
  utter_float_slot_rejection:
    - text: I can't take "{value}" here. I need a number.
      metadata: *plain
  utter_flow_cancelled_rasa:
    - text: All right, I've cancelled that.
      metadata: *plain
  utter_flow_continue_interrupted:
    - text: Back to "{{ context.previous_flow_name }}".
      metadata: *jinja
  utter_free_chitchat_response:
    - text: I'm better at getting things done than at small talk.
      metadata:
        rephrase: true
        rephrase_prompt: |
          You are a friendly assistant, and the user is making small talk. Answer their last
          message in a sentence or two. Promise nothing, and state no facts about their account.

          {{ history }}
          {{ current_input }}

          Your answer:
  utter_human_handoff_not_available:
    - text: I can't put you through to a person from here, but I'll help where I can.
      metadata: *plain
  utter_inform_code_change:
    - text: I've been updated since we began, and can't pick up where we left off. Please tell me again what you need.
      metadata: *plain
  utter_inform_hangup:
    - text: I still can't hear you, so I'll end the call here.
      metadata: *plain
  utter_internal_error_rasa:
    - text: Something went wrong on my side. Please try again in a moment.
  utter_no_knowledge_base:
    - text: I have nowhere to look that up.
      metadata: *plain
  utter_no_relevant_answer_found:
    - text: I looked, but found no answer to that.
      metadata: *plain
  utter_skip_question_answer:
    - text: I need an answer to this one before we can go on.
      metadata: *plain
  utter_slot_rejection:
    - text: I can't use that answer here.
      metadata: *plain
  utter_tool_input_rejection:
    - text: I can't take "{value}" here. I need {expected}.
      metadata: *plain
  utter_user_input_empty_error_rasa:
    - text: That message was empty. What can I do for you?
  utter_user_input_too_long_error_rasa:
    - text: That message is too long for me. Please send a shorter one.
