"""What init found, as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.discovery.replacements import Replacement
from bridge.model.problems import Position, Problem


@dataclass(frozen=True, kw_only=True, slots=True)
class ValueReader:
    kind: str  # stack or root
    name: str
    at: Position


@dataclass(frozen=True, kw_only=True, slots=True)
class Shared:
    """A key whose source both tools read."""

    key: str
    source: str
    readers: Sequence[ValueReader]


@dataclass(frozen=True, kw_only=True, slots=True)
class StackReport:
    name: str
    template: Path
    environments: Sequence[str]
    files: Mapping[Path, str | None]  # each parameter file that was used, and its environment


@dataclass(frozen=True, kw_only=True, slots=True)
class RootReport:
    name: str
    folder: Path
    keys: Sequence[str]  # with none, the root is not in the manifest and has no blocks
    module_block: str | None
    external_block: str | None
    replacements: Sequence[Replacement]


@dataclass(frozen=True, kw_only=True, slots=True)
class Adoption:
    path: Path
    manifest: str
    targets: Mapping[str, Sequence[str]]
    keys: int
    shared: Sequence[Shared]
    stacks: Sequence[StackReport]
    roots: Sequence[RootReport]
    lookups: int  # data sources, each counted once
    converted: int  # those that have a key for every root that reaches them
    left: Sequence[Problem]
