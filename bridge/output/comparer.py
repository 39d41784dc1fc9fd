from bridge.output.writer import Comparer as Comparer  # SHIM
