"""`init`: a manifest from existing templates, parameter files and Terraform code."""
