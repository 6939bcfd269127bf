"""`flowc diff`: what a change to a project does to its conversations.

`definitions`, with `flows` and `responses`, compares two projects' IR, and names each `Cause` at
which they cannot be shown to behave alike. `witness` looks for a conversation that shows it.
`surroundings` has the changes that need none, and `redeploy` what becomes of the conversations in
progress.
"""
