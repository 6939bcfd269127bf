flows:
  fitting:
    description: arrange a fitting
    steps:
      - call: fitter
        exit_if:
          - slots.size is not null
