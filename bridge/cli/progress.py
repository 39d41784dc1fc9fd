from bridge.cli.printing import spinner as spinner  # SHIM
