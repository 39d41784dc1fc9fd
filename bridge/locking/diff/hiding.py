from bridge.locking.diff.sides import hidden_entries as hidden_entries  # SHIM
