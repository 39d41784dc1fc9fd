from bridge.cloudformation.rendering.one_target import ACCOUNT_PREFIX as ACCOUNT_PREFIX  # SHIM
