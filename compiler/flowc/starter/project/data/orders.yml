flows:
  track_order:
    name: track an order
    description: Tell the user where their order is, and when it will be delivered.
    steps:
      - collect: order_number
      - call: find_order
        mcp_server: shop
        mapping:
          input:
            - param: number
              slot: order_number
          output:
            - slot: delivery_day
              value: result.structuredContent.delivery_day
        next:
          - if: slots.delivery_day is null
            then:
              - action: utter_order_not_found
                next: END
          - else: found
      - id: found
        action: utter_delivery_day
