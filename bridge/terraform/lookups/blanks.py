from bridge.terraform.roots.providers import BLANK as BLANK  # SHIM
from bridge.terraform.roots.providers import CLOSE as CLOSE  # SHIM
from bridge.terraform.roots.providers import OPEN as OPEN  # SHIM
