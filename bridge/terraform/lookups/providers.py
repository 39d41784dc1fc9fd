from bridge.terraform.roots.providers import find_provider as find_provider  # SHIM
from bridge.terraform.roots.providers import names_credentials as names_credentials  # SHIM
