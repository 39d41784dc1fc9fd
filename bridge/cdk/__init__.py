"""The cloud assembly that the CDK synthesizes."""
