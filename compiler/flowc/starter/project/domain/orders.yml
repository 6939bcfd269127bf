slots:
  order_number:
    type: float
  delivery_day:
    type: text
    mappings:
      - type: controlled # set by the tool, never by the model

responses:
  utter_ask_order_number:
    - text: What is your order number?
  utter_delivery_day:
    - text: Order {order_number} arrives on {delivery_day}.
  utter_order_not_found:
    - text: I can't find order {order_number}.
