"""One module for each command. Each parses its options, calls the job and prints the result."""
