"""What is worked out from the IR once, and shared by the checks and the explorer."""
