from bridge.manifest.names import parameter_name_problem as parameter_name_problem  # SHIM
