"""What the report of `init` says of a stack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.adoption.stacks.needs import StackNeeds


@dataclass(frozen=True, kw_only=True, slots=True)
class StackReport:
    name: str
    template: Path  # for a CDK app, its assembly
    environments: Sequence[str]
    files: Mapping[Path, str | None]  # each file that gives it values, and that file's environments


def stack_report(found: StackNeeds) -> StackReport:
    stack = found.stack
    return StackReport(name=stack.name, template=stack.path, environments=found.deployable, files=stack.files)
