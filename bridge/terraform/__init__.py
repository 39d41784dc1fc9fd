"""Read Terraform code and plans, and give Terraform its values."""
