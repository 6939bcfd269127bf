"""Checks of flows: their graphs, and the slots that they use."""
