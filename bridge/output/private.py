from bridge.output.writer import Private as Private  # SHIM
