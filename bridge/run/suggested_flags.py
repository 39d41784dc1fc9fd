from bridge.run.settings import _fits_a_shell_word as _fits_a_shell_word  # SHIM
from bridge.run.settings import _is_secret_key as _is_secret_key  # SHIM
from bridge.run.settings import _parameters as _parameters  # SHIM
from bridge.run.settings import _shell_word as _shell_word  # SHIM
from bridge.run.settings import _with_all_children as _with_all_children  # SHIM
from bridge.run.settings import fix_flags as fix_flags  # SHIM
from bridge.run.settings import manifest_flag as manifest_flag  # SHIM
from bridge.run.settings import named_manifest as named_manifest  # SHIM
