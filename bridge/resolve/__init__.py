"""Keys in, values out: what Terraform and CloudFormation both read."""

from bridge.resolve.rounds import Outcome, settle
from bridge.resolve.value import Value
from bridge.resolve.values import Unresolved, Values

__all__ = ["Outcome", "Unresolved", "Value", "Values", "settle"]
