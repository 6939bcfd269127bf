slots:
  size:
    type: categorical
    values: [small, large
  guests:
    type: float
