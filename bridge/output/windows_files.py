from bridge.output.writer import _IS_WINDOWS as _IS_WINDOWS  # SHIM
from bridge.output.writer import _WAITS as _WAITS  # SHIM
from bridge.output.writer import make_deletable as make_deletable  # SHIM
from bridge.output.writer import when_closed as when_closed  # SHIM
