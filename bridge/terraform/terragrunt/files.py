"""The files that one unit reads, and what goes wrong with them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bridge.model.problems import BridgeError, Position, Problem
from bridge.terraform.evaluation.values import Cause, UnknownValue
from bridge.terraform.hcl.module import read_file
from bridge.terraform.hcl.nodes import Block

UNIT_FILE = "terragrunt.hcl"
# Unlike those of Path, these never raise, whatever path a file names.
exists, is_file, is_folder = os.path.exists, os.path.isfile, os.path.isdir


@dataclass(frozen=True, slots=True)
class UnitFiles:
    may_read: Callable[[Path], bool]
    problems: list[Problem] = field(default_factory=list)

    def parsed(self, path: Path, named_at: Position) -> Block | UnknownValue:
        if not is_file(path):
            return self.missing(path, named_at)
        if not self.may_read(path):
            reason = f"it depends on {Position(path)}, which is not among the files that are read"
            return UnknownValue(reason, cause=Cause.FILE)
        try:
            return read_file(path)
        except BridgeError as cause:
            self.problems.extend(cause.problems)
            return UnknownValue(
                f"it depends on {Position(path)}, which cannot be read", "mend that file", cause=Cause.FILE
            )

    def missing(self, path: Path, named_at: Position) -> UnknownValue:
        return self.unread(f"{Position(path)} does not exist", named_at, "check the path")

    def unread(self, message: str, at: Position, fix: str | None = None) -> UnknownValue:
        """Records a problem, and gives the value of whatever depends on it."""
        self.problems.append(Problem(message=message, at=at, fix=fix))
        return UnknownValue(message, fix or "add the entry to the manifest by hand", cause=Cause.FILE)


def joined(folder: Path, path: str) -> Path:
    """As Terragrunt joins paths: `..` takes a name off, even that of a link."""
    return Path(os.path.normpath(folder / path))
