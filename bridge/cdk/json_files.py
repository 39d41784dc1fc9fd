from bridge.cdk.model import render as render  # SHIM
