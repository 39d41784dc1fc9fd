from bridge.terraform.roots.addresses import has_known_name as has_known_name  # SHIM
from bridge.terraform.roots.addresses import read_data as read_data  # SHIM
from bridge.terraform.roots.source_types import lookup_blocks as lookup_blocks  # SHIM
