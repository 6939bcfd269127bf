"""Checks of sub-agents: their configuration, cards, classes and permissions."""
