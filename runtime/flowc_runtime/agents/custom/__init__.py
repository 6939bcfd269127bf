"""A project's own agent classes: what they inherit, what they are given, and how they run."""
