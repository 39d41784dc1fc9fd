from bridge.resolve.matching import check_misspelt_key as check_misspelt_key  # SHIM
from bridge.resolve.matching import is_a_slip as is_a_slip  # SHIM
