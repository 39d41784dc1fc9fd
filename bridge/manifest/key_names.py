from bridge.manifest.names import KEY as KEY  # SHIM
from bridge.manifest.names import child_key as child_key  # SHIM
from bridge.manifest.names import is_glob as is_glob  # SHIM
from bridge.manifest.names import matches as matches  # SHIM
from bridge.manifest.names import may_match_child as may_match_child  # SHIM
