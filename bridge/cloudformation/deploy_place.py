from bridge.cloudformation.rendering.parameter_file import misplaced as misplaced  # SHIM
