"""What the assistant talks to. In real life, other teams would run these."""
