"""Evaluate Terraform expressions as far as they are known without a plan."""
