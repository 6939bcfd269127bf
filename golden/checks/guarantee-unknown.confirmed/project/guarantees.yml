guarantees:
  pay_what_was_confirmed:
    before: send_money
    confirmed: {by: ok, values: [payee, amount]}
