from bridge.model.source_matching import secret_names as secret_names  # SHIM
