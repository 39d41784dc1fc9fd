from bridge.terraform.roots.code import TerraformCode as TerraformCode  # SHIM
