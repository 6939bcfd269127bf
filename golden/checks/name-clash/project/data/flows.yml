flows:
  fitter:
    description: arrange a fitting
    steps:
      - noop: true
        next: END
