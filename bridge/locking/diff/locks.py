from bridge.locking.diff.sides import every_lock as every_lock  # SHIM
from bridge.locking.diff.sides import required_lock as required_lock  # SHIM
from bridge.locking.diff.sides import side_of as side_of  # SHIM
