"""An open assistant: its adapters, its conversations and their background work."""
