from bridge.cli.arguments import _distinct as _distinct  # SHIM
from bridge.cli.arguments import ignore_repeats as ignore_repeats  # SHIM
