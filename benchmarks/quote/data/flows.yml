flows:
  one_call:
    description: prices a rental
    steps:
      - &call
        call: quote
        mcp_server: shop
        mapping:
          input:
            - { param: days, slot: days }
          output:
            - { slot: price, value: result.structuredContent.price }
      - action: utter_price
  ten_calls:
    description: prices a rental ten times
    steps:
      [*call, *call, *call, *call, *call, *call, *call, *call, *call, *call, action: utter_price]
