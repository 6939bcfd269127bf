slots:
  guests:
    type: text
