flows:
  identify:
    description: find the patient's record
    if: false
    persisted_slots: [patient_number]
    steps:
      - noop: true
        next:
          - {if: slots.known, then: END}
          - else: number
      - {id: number, collect: patient_number}
      - collect: birth_year
        rejections:
          - {if: slots.birth_year < 1900 or slots.birth_year > 2030, utter: utter_bad_year}
      - call: find_patient
        mcp_server: diary
        mapping:
          input:
            - {param: number, slot: patient_number}
            - {param: born, slot: birth_year}
          output:
            - {slot: known, value: result.structuredContent.found}
            - {slot: patient, value: result.structuredContent.patient}
        next:
          - if: slots.known
            then: [{action: utter_hello, next: END}]
          - else: again
      - {id: again, action: utter_not_found}
      - action: action_count_attempt
        next:
          - {if: slots.attempts >= 3, then: END}
          - else:
              - set_slots: [patient_number: null, birth_year: null]
                next: number

  book:
    description: book an appointment
    steps:
      - call: identify
        next:
          - if: not slots.known
            then: [link: pattern_human_handoff]
          - if: slots.patient.age < 16 and not slots.patient.guardian
            then: [{action: utter_needs_guardian, next: END}]
          - else: doctor
      - {id: doctor, collect: doctor}
      - {id: day, collect: day}
      - call: free_times
        mcp_server: diary
        mapping:
          input:
            - {param: doctor, slot: doctor}
            - {param: day, slot: day}
          output:
            - {slot: times, value: result.structuredContent.times}
            - {slot: free, value: "{{ result.structuredContent.times | length }}"}
        next:
          - if: slots.free > 0
            then: time
          - else:
              - collect: another_day
                ask_before_filling: true
                next:
                  - if: slots.another_day
                    then: [{set_slots: [day: null], next: day}]
                  - else: END
      - id: time
        collect: time
        rejections:
          - {if: not (slots.times contains slots.time), utter: utter_not_offered}
      - collect: confirmed
        ask_before_filling: true
        next:
          - {if: slots.confirmed, then: reserve}
          - else: [{action: utter_stopped, next: END}]
      - id: reserve
        call: reserve
        mcp_server: diary
        mapping:
          input:
            - {param: day, slot: day}
            - {param: time, slot: time}
            - {param: doctor, slot: doctor}
          output:
            - {slot: outcome, value: result.structuredContent.status}
            - {slot: reference, value: result.structuredContent.reference}
        next:
          - if: slots.outcome = "booked"
            then: [{action: utter_booked, next: END}]
          - if: slots.outcome = "waiting"
            then: [{action: utter_waiting_list, next: END}]
          - else:
              - action: utter_taken
              - set_slots: [time: null]
                next: day

  cancel:
    description: cancel an appointment
    if: slots.known
    steps:
      - collect: reference
      - call: release
        mcp_server: diary
        mapping:
          input:
            - {param: reference, slot: reference}
            - {param: number, slot: patient_number}
          output:
            - {slot: failed, value: result.isError}
            - {slot: hours_left, value: result.structuredContent.hours_left}
        next:
          - if: slots.failed
            then: [{action: utter_no_such_booking, next: END}]
          - if: slots.hours_left < 2
            then: [{action: utter_fee, next: done}]
          - if: slots.hours_left <= 24
            then: [{action: utter_half_fee, next: done}]
          - else: done
      - {id: done, action: utter_cancelled}

  symptoms:
    description: say what to do about a complaint
    steps:
      - call: triage
        exit_if: [slots.urgency is not null, slots.pain >= 0]
        next:
          - if: slots.urgency = "emergency" or slots.pain > 8
            then: [{action: utter_call_ambulance, next: END}]
          - if: slots.urgency = "soon"
            then: [link: book]
          - else: [{action: utter_rest, next: END}]

  results:
    description: explain test results
    steps:
      - {id: explain, call: lab}
      - collect: satisfied
        ask_before_filling: true
        next:
          - {if: slots.satisfied, then: END}
          - else: explain

  opening_hours:
    description: answer a question about the clinic
    steps:
      - action: action_trigger_search

  pattern_search:
    description: answer from the leaflets
    steps:
      - action: action_trigger_search

  pattern_cannot_handle:
    description: say that a message was not understood
    steps:
      - noop: true
        next:
          - if: context.reason = "cannot_handle_no_relevant_answer"
            then: [{action: utter_not_in_documents, next: END}]
          - else: [{action: utter_say_again, next: END}]

  pattern_human_handoff:
    description: have reception call
    steps:
      - action: utter_reception
