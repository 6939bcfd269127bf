slots:
  booking_ref:
    type: text
