from bridge.aws.sign_in import CliCache as CliCache  # SHIM
from bridge.aws.sign_in import Pause as Pause  # SHIM
from bridge.aws.sign_in import ask_for_code as ask_for_code  # SHIM
