from bridge.terraform.terragrunt.scope import UNIT_FILE as UNIT_FILE  # SHIM
