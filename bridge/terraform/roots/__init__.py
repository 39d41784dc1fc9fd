"""Read a root and its modules."""
