agent:
  name: fitter
  description: takes measurements
  protocol: A2A
