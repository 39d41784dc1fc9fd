"""One manifest and a lock of versions feed both Terraform and CloudFormation."""

__version__ = "0.1.0"
