guarantees:
  pay_what_was_confirmed:
    before: send_money
    confirmed: {by: ok, values: [payee, amount]}
  within_the_limit:
    before: bank.send_money
    requires: slots.verified and arguments.sum <= 1000
  screened:
    before: send_money
    after: action_screen_payee

assume:
  application_sets: [verified]
