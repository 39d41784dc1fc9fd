from bridge.output.writer import _PRIVATE_MODE as _PRIVATE_MODE  # SHIM
from bridge.output.writer import Private as Private  # SHIM
from bridge.output.writer import _create as _create  # SHIM
from bridge.output.writer import _is_too_open as _is_too_open  # SHIM
