"""What the stacks and roots of a target make and read."""
