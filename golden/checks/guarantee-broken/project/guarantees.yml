guarantees:
  within_the_limit:
    before: send_money
    requires: arguments.sum <= 1000
