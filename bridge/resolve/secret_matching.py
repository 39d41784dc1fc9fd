from bridge.resolve.source_names import secret_names as secret_names  # SHIM
