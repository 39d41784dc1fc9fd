from bridge.resolve.matching import is_selected as is_selected  # SHIM
from bridge.resolve.matching import selected_values as selected_values  # SHIM
