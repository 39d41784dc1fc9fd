from bridge.manifest.json_schema import json_schema as json_schema  # SHIM
