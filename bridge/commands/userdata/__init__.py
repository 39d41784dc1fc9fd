"""`userdata decode` and `userdata diff`."""
