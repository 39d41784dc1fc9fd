from bridge.output.packaged_modules import MODULES_RECORD as MODULES_RECORD  # SHIM
