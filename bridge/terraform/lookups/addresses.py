from bridge.terraform.roots.addresses import read_data as read_data  # SHIM
