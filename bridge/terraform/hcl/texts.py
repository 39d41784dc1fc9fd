from bridge.terraform.hcl.native_syntax import label_text as label_text  # SHIM
