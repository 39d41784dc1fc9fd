from bridge.aws.sign_in import _shell_comes_first as _shell_comes_first  # SHIM
from bridge.aws.sign_in import new_session as new_session  # SHIM
from bridge.aws.sign_in import sign_in as sign_in  # SHIM
