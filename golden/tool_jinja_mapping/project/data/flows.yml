flows:
  latest_loan:
    description: looks up what the user borrowed last
    steps:
      - collect: card
      - call: latest_loan
        mcp_server: front_desk
        mapping:
          input:
            - param: card
              slot: card
          output:
            - slot: book_count
              value: result.structuredContent.books | length
            - slot: first_block
              value: result.content[0].text
