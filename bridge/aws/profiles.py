from bridge.aws.sign_in import Profile as Profile  # SHIM
from bridge.aws.sign_in import read_profile as read_profile  # SHIM
