"""What `uses` finds."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bridge.manifest import Target
from bridge.model.address import Address
from bridge.model.problems import Position, Problem

How = Literal[
    "parameter", "typed_parameter", "reference", "value_from", "import", "keys", "variable", "code", "placeholder"
]


class Reader(NamedTuple):
    kind: Literal["stack", "root", "script"]
    key: str  # a script's is its `user_data` key

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Use:
    reader: Reader
    at: Position
    how: How
    what: str  # the parameter, the variable or the reference
    key: str | None = None  # it reads either a key
    source: Address | None = None  # or a source by its name
    path: tuple[str, ...] = ()  # the logical ids of the nested stacks above it
    is_pinned: bool | None = None  # None where only AWS could tell
    reason: str | None = None  # why it is not pinned
    through: tuple[str, ...] = ()  # the scripts between the value and the reader


@dataclass(frozen=True, kw_only=True, slots=True)
class Doubt:
    """A place that might read values which cannot be named."""

    problem: Problem
    sources: tuple[Address, ...] | None = None  # with a HOLE for each unknown part; None stands for any key at all
    is_warning: bool = True  # if not, it is told only of the values that it is about


@dataclass(kw_only=True, slots=True)
class Reads:
    uses: list[Use] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unread: list[Problem] = field(default_factory=list)  # unread code that puts no key in doubt

    def doubt(self, at: Position | None, message: str, *sources: Address, fix: str | None = None) -> None:
        self.doubts.append(Doubt(problem=Problem(at=at, message=message, fix=fix), sources=sources or None))


@dataclass(frozen=True, kw_only=True, slots=True)
class ValueUses:
    key: str | None  # None for a source that no key names
    address: Address | None  # None for a `value:`, or where it cannot be worked out
    version: str | None
    is_held: bool
    uses: tuple[Use, ...]
    doubts: tuple[Problem, ...]  # what might read it too


@dataclass(frozen=True, kw_only=True, slots=True)
class TargetUses:
    target: Target
    values: list[ValueUses]
    warnings: list[Problem]  # what could not be worked out
    unread: list[Problem]  # the warnings that put no key in doubt
