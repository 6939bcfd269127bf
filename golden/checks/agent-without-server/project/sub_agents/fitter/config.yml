agent:
  name: fitter
  description: takes measurements
