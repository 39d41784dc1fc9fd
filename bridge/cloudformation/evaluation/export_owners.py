from bridge.cloudformation.makes import exporter as exporter  # SHIM
