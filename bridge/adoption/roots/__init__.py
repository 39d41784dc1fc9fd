"""The Terraform roots of a repository."""
