"""Every call to AWS: its client, errors, deadline and rate limit. Nothing here imports boto3 until the first call."""
