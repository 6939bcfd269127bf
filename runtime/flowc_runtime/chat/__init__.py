"""Talking to an assistant in a terminal."""
