from bridge.estate.keys import TargetKeys as TargetKeys  # SHIM
