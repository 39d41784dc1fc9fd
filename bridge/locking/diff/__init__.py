"""`diff`: two locks side by side, or a lock against a git revision."""
