from bridge.terraform.roots.var_files import var_files_by_root as var_files_by_root  # SHIM
from bridge.terraform.roots.var_files import variable_names as variable_names  # SHIM
