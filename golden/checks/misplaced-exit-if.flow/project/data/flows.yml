flows:
  fitting:
    description: arrange a fitting
    steps:
      - call: fitter
        exit_if:
          - slots.size is not null
  fitter:
    description: note the size
    steps:
      - set_slots:
          - size: 40
