from bridge.sources.terraform_states import _PULL as _PULL  # SHIM
from bridge.sources.terraform_states import _in_workspace as _in_workspace  # SHIM
from bridge.sources.terraform_states import pull_state as pull_state  # SHIM
