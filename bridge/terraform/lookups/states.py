from bridge.terraform.roots.addresses import state_address as state_address  # SHIM
