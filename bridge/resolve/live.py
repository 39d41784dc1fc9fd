from bridge.resolve.resolver import LiveResolver as LiveResolver  # SHIM
