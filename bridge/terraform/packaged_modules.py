from bridge.output.packaged_modules import module_files as module_files  # SHIM
