"""`init --verify`: compare a manifest with the repository's own files."""
