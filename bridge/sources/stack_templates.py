from bridge.sources.stacks import nested_stack_ids as nested_stack_ids  # SHIM
from bridge.sources.stacks import template_text as template_text  # SHIM
