# What must hold in every conversation. `flowc verify` proves it, and the build enforces it.
guarantees:
  no_made_up_delivery_day:
    before: utter_delivery_day
    after: find_order
    requires: slots.delivery_day is not null
