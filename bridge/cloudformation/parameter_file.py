from bridge.cloudformation.rendering.parameter_file import (
    parameters_without_a_stack as parameters_without_a_stack,  # SHIM
)
from bridge.cloudformation.rendering.parameter_file import printed_parameters as printed_parameters  # SHIM
from bridge.cloudformation.rendering.parameter_file import written_parameters as written_parameters  # SHIM
