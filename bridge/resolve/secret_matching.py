from bridge.resolve.source_names import _SUFFIX as _SUFFIX  # SHIM
from bridge.resolve.source_names import is_same_secret as is_same_secret  # SHIM
from bridge.resolve.source_names import may_be_same_secret as may_be_same_secret  # SHIM
from bridge.resolve.source_names import secret_names as secret_names  # SHIM
