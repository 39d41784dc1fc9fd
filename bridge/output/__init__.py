"""Every write to disk: files are staged, then replaced all or none."""
