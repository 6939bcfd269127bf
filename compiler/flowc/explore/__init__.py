"""The search behind `verify`, `cover` and `diff`.

It runs a compiled package on the real engine. The user's moves and the answers of tools, actions
and agents are its choice points. None of the project's Python runs, and no network is used.
"""
