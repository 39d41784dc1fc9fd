"""One fetcher a source kind. Nothing here imports boto3 until the first call."""
