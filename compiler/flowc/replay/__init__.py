"""A journal's conversation, played again."""
