flows:
  fitting:
    description: arrange a fitting
    steps:
      - call: fitter
        exit_if:
          - slots.size < 30
          - slots.size > 50
