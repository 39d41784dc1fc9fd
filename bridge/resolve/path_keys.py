from bridge.resolve.source_names import PathKey as PathKey  # SHIM
from bridge.resolve.source_names import child_keys as child_keys  # SHIM
from bridge.resolve.source_names import key_collision as key_collision  # SHIM
