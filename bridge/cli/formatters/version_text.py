from bridge.cli.printing import version_label as version_label  # SHIM
