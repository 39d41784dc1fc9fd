from bridge.aws.sign_in import _WEB_IDENTITY_FIXES as _WEB_IDENTITY_FIXES  # SHIM
from bridge.aws.sign_in import _is_from_process as _is_from_process  # SHIM
from bridge.aws.sign_in import _is_from_token_file as _is_from_token_file  # SHIM
from bridge.aws.sign_in import _lasting as _lasting  # SHIM
from bridge.aws.sign_in import _login_expired as _login_expired  # SHIM
from bridge.aws.sign_in import _refusal as _refusal  # SHIM
from bridge.aws.sign_in import _while_fetching as _while_fetching  # SHIM
from bridge.aws.sign_in import explain_sign_in as explain_sign_in  # SHIM
