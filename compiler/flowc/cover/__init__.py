"""`flowc cover`: tests that take every step, branch and rejection of a project's flows.

`goals` lists what a flow's tests should show, `cases` searches for conversations that do, and
`reasons` explains the goals that none reached.
"""
