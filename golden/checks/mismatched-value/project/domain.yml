slots:
  milk:
    type: bool
  blend:
    type: categorical
    values: [assam, sencha]
