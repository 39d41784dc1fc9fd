from bridge.cli.printing import _paused as _paused  # SHIM
from bridge.cli.printing import spinner as spinner  # SHIM
from bridge.cli.printing import target_progress as target_progress  # SHIM
