slots:
  guests:
    type: float
