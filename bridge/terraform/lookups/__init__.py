"""Find the data sources that read from AWS, for `init`."""
