from bridge.terraform.credentials import check_variables as check_variables  # SHIM
