"""`status`: AWS, the lock, deployed stacks and Terraform state, side by side."""
