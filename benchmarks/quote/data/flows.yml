flows:
  quote:
    description: prices a rental
    steps:
      - call: quote
        mcp_server: shop
        mapping:
          input:
            - { param: days, slot: days }
          output:
            - { slot: price, value: result.structuredContent.price }
      - action: utter_price
