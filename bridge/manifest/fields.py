from bridge.manifest.names import REGION as REGION  # SHIM
