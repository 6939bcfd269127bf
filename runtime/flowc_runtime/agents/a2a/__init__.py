"""Delegating to external agents over the A2A protocol."""
