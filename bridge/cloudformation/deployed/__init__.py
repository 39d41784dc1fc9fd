"""Read a deployed stack, and compare it with its next deploy."""
