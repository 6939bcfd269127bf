slots:
  blend:
    type: categorical
    values: [assam, sencha]
