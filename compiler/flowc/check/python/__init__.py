"""Checks of the project's own Python, which is read and never run."""
