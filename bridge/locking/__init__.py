"""`lock` and `update`."""
