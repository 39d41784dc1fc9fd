"""Keys in, values out: what Terraform and CloudFormation both read."""

from bridge.values.rounds import Outcome, settle
from bridge.values.value import Value
from bridge.values.view import Unresolved, Values

__all__ = ["Outcome", "Unresolved", "Value", "Values", "settle"]
