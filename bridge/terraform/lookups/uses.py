from bridge.terraform.roots.references import LookupUse as LookupUse  # SHIM
from bridge.terraform.roots.references import Shape as Shape  # SHIM
from bridge.terraform.roots.references import is_write_only as is_write_only  # SHIM
