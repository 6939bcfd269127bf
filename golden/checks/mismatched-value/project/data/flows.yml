flows:
  order_tea:
    description: order a pot of tea
    steps:
      - set_slots:
          - milk: yes
          - blend: asam
