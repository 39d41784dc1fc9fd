"""`uses`: who reads each value, from the repository alone."""
