from bridge.cloudformation.cdk.app import with_cdk_problems as with_cdk_problems  # SHIM
