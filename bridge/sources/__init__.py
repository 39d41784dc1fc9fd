"""Read from AWS, with one fetcher for each source kind. Nothing here imports boto3 until the first call."""
