guarantees:
  screened:
    before: send_money
    after: action_screen_payee
