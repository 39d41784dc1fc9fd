from bridge.terraform.evaluation.module_scope import any_instance as any_instance  # SHIM
from bridge.terraform.roots.modules import InstanceKey as InstanceKey  # SHIM
from bridge.terraform.roots.modules import backends_of as backends_of  # SHIM
from bridge.terraform.roots.modules import find_roots as find_roots  # SHIM
