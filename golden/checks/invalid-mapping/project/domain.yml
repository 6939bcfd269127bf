slots:
  table:
    type: text
