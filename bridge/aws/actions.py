from bridge.aws.client import ACTIONS as ACTIONS  # SHIM
