flows:
  borrow_book:
    description: lends the user a book
    steps:
      - collect: title
      - collect: weeks
      - action: check_shelf
        next:
          - if: slots.on_shelf is True
            then:
              - call: lend_book
                mcp_server: front_desk
                mapping:
                  input:
                    - param: book_title
                      slot: title
                    - param: duration
                      slot: weeks
                  output:
                    - slot: loan_made
                      value: result.structuredContent.loan.granted
          - else:
              - action: utter_out_on_loan
                next: END
