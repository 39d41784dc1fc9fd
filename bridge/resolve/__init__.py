"""Resolve keys to values, from a lock or from AWS. Terraform and CloudFormation both read through this."""

from bridge.resolve.resolver import Unresolved, Waiting
from bridge.resolve.rounds import JobOutcome, run_in_rounds
from bridge.resolve.value import Value
from bridge.resolve.values import Values

__all__ = ["JobOutcome", "Unresolved", "Value", "Values", "Waiting", "run_in_rounds"]
