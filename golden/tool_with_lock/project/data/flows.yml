flows:
  borrow_book:
    description: lends the user a book
    steps:
      - collect: title
      - collect: weeks
      - collect: format
      - call: lend_book
        mcp_server: front_desk
        mapping:
          input:
            - {param: title, slot: title}
            - {param: weeks, slot: weeks}
            - {param: format, slot: format}
          output:
            - {slot: loan_id, value: result.structuredContent.loan.id}
            - slot: first_shelf
              value: result.structuredContent.copies[0]['shelf mark']
            - {slot: fine, value: result.structuredContent.debt.amount}
