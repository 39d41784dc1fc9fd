from bridge.resolve.matching import is_selected as is_selected  # SHIM
