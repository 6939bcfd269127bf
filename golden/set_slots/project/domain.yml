slots:
  note:
    type: text
  renewals:
    type: float
  format:
    type: categorical
    values: [print, audio]
  preferences:
    type: any
