from bridge.cloudformation.parsing.local_paths import local_paths as local_paths  # SHIM
