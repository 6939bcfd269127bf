slots:
  cups:
    type: float
