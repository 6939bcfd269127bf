guarantees:
  pay_what_was_confirmed:
    before: send_mony
    confirmed: {by: ok, values: [payee, amount]}
