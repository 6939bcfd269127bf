"""`flowc test`: end-to-end tests in Rasa's format.

`loading` turns files into `cases`, `runner` plays each one, and `display`, `junit`,
`coverage` and `report` present the results. `writing` makes a file of `conversation`s.
"""
