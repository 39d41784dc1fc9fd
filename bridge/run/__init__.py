"""What a run shares: its settings, accounts, targets and processes."""
