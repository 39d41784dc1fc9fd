from bridge.terraform.evaluation.module_scope import instances_of as instances_of  # SHIM
