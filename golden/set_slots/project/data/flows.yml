flows:
  start_over:
    description: resets the user's choices
    steps:
      - set_slots:
          - note: null
          - renewals: 0
          - format: print
          - preferences: {large_print: false, genres: [crime, poetry]}
      - id: wrong_type
        set_slots:
          - renewals: none yet
