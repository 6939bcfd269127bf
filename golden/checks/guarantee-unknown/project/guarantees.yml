guarantees:
  german_accounts_only:
    before: send_money
    requires: slots.iban matches "^DE"
