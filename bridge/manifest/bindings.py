from bridge.manifest.model import Binding as Binding  # SHIM
