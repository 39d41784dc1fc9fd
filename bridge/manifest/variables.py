from bridge.manifest.names import BUILT_IN_VARIABLES as BUILT_IN  # noqa: F401  # SHIM
