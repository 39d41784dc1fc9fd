from bridge.terraform.evaluation.module_scope import optional_text as optional_text  # SHIM
