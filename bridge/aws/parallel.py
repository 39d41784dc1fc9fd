from bridge.aws.client import in_parallel as in_parallel  # SHIM
