flows:
  order_tea:
    description: order a pot of tea
    steps:
      - id: ask
        collect: cups
      - id: ask
        collect: milk
