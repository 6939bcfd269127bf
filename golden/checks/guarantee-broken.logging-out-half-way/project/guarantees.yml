guarantees:
  only_when_logged_in:
    before: send_money
    requires: slots.verified
