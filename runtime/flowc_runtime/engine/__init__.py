"""The dialogue engine: commands change the stack, and the top frame runs until it waits."""
