flows:
  apply:
    description: apply for a loan
    steps:
      - collect: purpose
      - collect: amount
        rejections:
          - {if: slots.amount < 500, utter: utter_too_little}
          - {if: slots.amount > 25000, utter: utter_too_much}
      - collect: months
        rejections:
          - {if: slots.months < 6 or slots.months > 60, utter: utter_bad_term}
          - {if: slots.purpose = "car" and slots.months > 48, utter: utter_car_term}
      - collect: age
        next:
          - if: slots.age < 18
            then: [{action: utter_too_young, next: END}]
          - else: contact
      - {id: contact, call: contact}
      - call: means
      - action: action_score
        next:
          - if: slots.flags contains "fraud" or slots.score < 300
            then: decline
          - if: slots.employment = "none" and not slots.has_guarantor
            then: decline
          - if: slots.age >= 70 and slots.months > 24
            then: refer
          - if: slots.employment = "self employed" and slots.years_trading < 2 and slots.amount > 10000
            then: refer
          - if: slots.score >= 700 and slots.income > 3000 and slots.dependants <= 2
            then: [{set_slots: [rate: 4.5], next: offer}]
          - if: slots.purpose = "study"
            then: [{set_slots: [rate: 6], next: offer}]
          - else: [{set_slots: [rate: 9.9], next: offer}]
      - {id: decline, action: utter_declined, next: END}
      - {id: refer, action: utter_referred, next: END}
      - id: offer
        collect: accept
        ask_before_filling: true
        next:
          - if: not slots.accept
            then: [{action: utter_maybe_later, next: END}]
          - else: pay_out
      - {id: pay_out, action: action_pay_out}
      - action: utter_paid_out
      - link: feedback

  contact:
    description: take contact details
    if: false
    steps:
      - collect: email
        rejections:
          - {if: 'not (slots.email matches "^[^@ ]+@[^@ ]+\.[a-z]{2,}$")', utter: utter_bad_email}
      - collect: postcode
        rejections:
          - {if: 'not (slots.postcode matches "^\d{5}$")', utter: utter_bad_postcode}

  means:
    description: ask about income and costs
    if: false
    steps:
      - collect: employment
        next:
          - if: slots.employment = "self employed"
            then: [{collect: years_trading, next: income}]
          - if: slots.employment = "none"
            then:
              - collect: has_guarantor
                next:
                  - if: slots.has_guarantor
                    then:
                      - collect: guarantor_email
                        rejections:
                          - {if: slots.guarantor_email = slots.email, utter: utter_same_email}
                        next: income
                  - else: income
          - else: income
      - {id: income, collect: income}
      - collect: rent
        rejections:
          - {if: slots.rent >= slots.income, utter: utter_rent_too_high}
      - collect: dependants

  sign_in:
    description: sign in with a code
    persisted_slots: [signed_in]
    steps:
      - action: action_send_code
      - id: code
        collect: code
        ask_before_filling: true
        next:
          - if: slots.code = slots.sent_code
            then: [{set_slots: [signed_in: true], next: END}]
          - if: slots.tries is null
            then: [{set_slots: [tries: one], next: wrong}]
          - if: slots.tries = "one"
            then: [{set_slots: [tries: two], next: wrong}]
          - else: [{action: utter_locked, next: END}]
      - {id: wrong, action: utter_wrong_code, next: code}

  repay:
    description: pay towards a loan
    if: slots.signed_in and not (slots.flags contains "frozen")
    steps:
      - action: action_load_account
        next:
          - if: slots.balance <= 0
            then: [{action: utter_nothing_owed, next: END}]
          - if: slots.flags contains "late"
            then: [{action: utter_arrears, next: payment}]
          - else: payment
      - id: payment
        collect: payment
        rejections:
          - {if: slots.payment <= 0, utter: utter_not_positive}
          - {if: slots.payment > slots.balance, utter: utter_overpaid}
      - id: method
        collect: payment_method
        next:
          - if: slots.payment_method = "transfer"
            then: [{action: utter_bank_details, next: END}]
          - else: card
      - {id: card, collect: card_number}
      - action: action_charge
        next:
          - if: slots.result.status != "ok"
            then:
              - action: utter_card_refused
              - set_slots: [card_number: null, payment_method: null]
                next: method
          - if: slots.payment = slots.balance
            then: [{action: utter_settled, next: END}]
          - else: [{action: utter_thanks, next: END}]

  feedback:
    description: ask for a rating
    if: false
    steps:
      - collect: rating
        rejections:
          - {if: slots.rating < 1 or slots.rating > 5, utter: utter_bad_rating}
        next:
          - if: slots.rating <= 2
            then: [{collect: complaint, next: thanks}]
          - else: thanks
      - {id: thanks, action: utter_thanks}

  pattern_correction:
    description: confirm a change of mind
    steps:
      - collect: keep_change
        ask_before_filling: true
        next:
          - if: slots.keep_change
            then:
              - action: action_correct_flow_slot
              - {action: utter_changed, next: END}
          - else: [{action: utter_unchanged, next: END}]

  pattern_completed:
    description: offer more help
    steps:
      - noop: true
        next:
          - if: context.previous_flow_name = "feedback"
            then: [{action: utter_good_luck, next: END}]
          - else: [{action: utter_what_else, next: END}]
