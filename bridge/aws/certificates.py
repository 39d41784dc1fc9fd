from bridge.aws.sign_in import _NAME_BUNDLE as _NAME_BUNDLE  # SHIM
from bridge.aws.sign_in import _causes as _causes  # SHIM
from bridge.aws.sign_in import _is_unreadable_bundle as _is_unreadable_bundle  # SHIM
from bridge.aws.sign_in import refuse_unverified as refuse_unverified  # SHIM
