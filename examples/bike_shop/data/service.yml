flows:
  opening_hours:
    name: opening hours
    description: Say when the shop opens and closes.
    steps:
      - action: utter_opening_hours

  manage_booking:
    name: manage a booking
    description: Look up an existing booking, or cancel it for a refund.
    steps:
      - call: booking_desk

  repair_estimate:
    name: price a repair
    description: Ask the workshop what it costs to repair or fix the user's own bike.
    steps:
      - call: workshop

  pattern_search:
    description: Answer a question from docs/faq.txt.
    steps:
      - action: action_trigger_search
