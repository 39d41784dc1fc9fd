"""Terraform's state format."""
