from bridge.output.user_files import FoundFiles as FoundFiles  # SHIM
from bridge.output.user_files import files_within as files_within  # SHIM
from bridge.output.user_files import find_files as find_files  # SHIM
