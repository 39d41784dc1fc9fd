from bridge.terraform.external import as_sent as as_sent  # SHIM
from bridge.terraform.external import rewritten_numbers as rewritten_numbers  # SHIM
