from bridge.model.source_matching import may_be_same_source as may_be_same_source  # SHIM
from bridge.model.source_matching import source_names as source_names  # SHIM
