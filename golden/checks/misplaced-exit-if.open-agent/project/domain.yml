slots:
  size: {type: float}
