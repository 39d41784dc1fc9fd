from bridge.model.source_matching import NameIndex as NameIndex  # SHIM
from bridge.model.source_matching import Names as Names  # SHIM
