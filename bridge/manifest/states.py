from bridge.manifest.root import DEFAULT_WORKSPACE as DEFAULT_WORKSPACE  # SHIM
from bridge.manifest.root import LOCAL_WORKSPACES as LOCAL_WORKSPACES  # SHIM
from bridge.manifest.root import Cli as Cli  # SHIM
from bridge.manifest.root import StateFile as StateFile  # SHIM
