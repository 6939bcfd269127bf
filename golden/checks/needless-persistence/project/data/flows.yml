flows:
  order_tea:
    description: order a pot of tea
    persisted_slots: [cups, name]
    steps:
      - collect: cups

  sign:
    description: sign the guest book
    steps:
      - collect: name
