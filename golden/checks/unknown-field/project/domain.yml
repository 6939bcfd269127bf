slots:
  bill:
    type: any
    mappings: [{type: controlled}]
responses:
  utter_bill:
    - text: That comes to {{ bill.totl }}.
      metadata: {template: jinja}
