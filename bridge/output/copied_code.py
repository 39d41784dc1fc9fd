from bridge.output.record import _NEVER_BUILT as _NEVER_BUILT  # SHIM
from bridge.output.record import _is_left_out as _is_left_out  # SHIM
from bridge.output.record import code_copy as code_copy  # SHIM
from bridge.output.record import output_test as output_test  # SHIM
