from bridge.resolve.resolver import FrozenResolver as FrozenResolver  # SHIM
