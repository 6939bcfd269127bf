"""What generated code declares, and the formats that the compiler shares with the runtime."""
