"""Parse Terraform code, in native and JSON syntax, into one tree."""
