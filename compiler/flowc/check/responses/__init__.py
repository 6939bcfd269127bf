"""Checks of responses and prompts."""
