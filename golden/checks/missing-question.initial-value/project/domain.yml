slots:
  cups:
    type: float
    initial_value: 1
