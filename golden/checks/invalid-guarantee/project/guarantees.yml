guarantees:
  safe:
    before: send_money
  small:
    before: utter_sent
    requires: arguments.sum < 5
