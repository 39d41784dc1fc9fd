"""The external protocol, tfvars, plan JSON and HCL scanning."""
