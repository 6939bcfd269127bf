flows:
  fitting:
    description: arrange a fitting
    steps:
      - call: fitter
        exit_if:
          - slots.size < 30 or slots.size > 50
