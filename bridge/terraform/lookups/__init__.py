"""Tell which data sources can become keys, and which values the code takes for credentials."""
