flows:
  fitting:
    description: arrange a fitting
    steps:
      - call: fitter
