from bridge.resolve.value import _SCHEDULE as _SCHEDULE  # SHIM
from bridge.resolve.value import _URL_UP_TO_QUERY as _URL_UP_TO_QUERY  # SHIM
from bridge.resolve.value import damage_problem as damage_problem  # SHIM
from bridge.resolve.value import may_be_damaged as may_be_damaged  # SHIM
