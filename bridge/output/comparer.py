from bridge.output.writer import Comparer as Comparer  # SHIM
from bridge.output.writer import as_committed as as_committed  # SHIM
