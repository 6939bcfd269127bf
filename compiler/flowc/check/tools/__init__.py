"""Checks of tool calls, against the lock."""
