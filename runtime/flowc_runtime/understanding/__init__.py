"""Turning a user's text into commands."""

from flowc_runtime.engine.ports import Understanding

__all__ = ["Understanding"]
