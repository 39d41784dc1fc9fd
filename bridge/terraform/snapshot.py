from bridge.output.snapshot import ERROR as ERROR  # SHIM
from bridge.output.snapshot import holds as holds  # SHIM
from bridge.output.snapshot import is_snapshot as is_snapshot  # SHIM
from bridge.output.snapshot import render_snapshot as render_snapshot  # SHIM
