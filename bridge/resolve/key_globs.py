from bridge.resolve.matching import _flat as _flat  # SHIM
from bridge.resolve.matching import _globbed as _globbed  # SHIM
from bridge.resolve.matching import _named as _named  # SHIM
from bridge.resolve.matching import all_values as all_values  # SHIM
from bridge.resolve.matching import is_selected as is_selected  # SHIM
from bridge.resolve.matching import selected_values as selected_values  # SHIM
