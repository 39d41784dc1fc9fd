from bridge.terraform.roots.references import needed_by as needed_by  # SHIM
