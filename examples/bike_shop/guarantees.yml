guarantees:
  reserve_what_was_confirmed:
    before: reserve_bike
    confirmed: { by: rental_confirmed, values: [bike, days, price] }
  two_weeks_at_most:
    before: reserve_bike
    requires: arguments.days <= 14
