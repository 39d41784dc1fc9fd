"""The result of building a stack."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from bridge.cloudformation.parsing.intrinsics import Location
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.model.address import Address
from bridge.model.problems import Position, Problem
from bridge.resolve import Value

Field = Literal[
    "value", "version", "ref", "name", "arn", "base64", "default", "literal", "file", "override", "supplied"
]


class BoundParameter(NamedTuple):
    """Where one of the template's parameters gets its text."""

    field: Field
    no_echo: bool
    value: Value | None = None  # None for a default, a literal or an override, unless the parameter is retyped
    retyped: bool = False  # a typed SSM parameter that the copy declares as plain
    default: str | None = None  # its Default as written, where nothing binds it
    is_private: bool = False  # its text is NoEcho or may be a credential, so only the deploy tool may see it
    is_relied_on: bool = False  # nothing binds it, and its Default decides what is pinned


class Pin(NamedTuple):
    """One reference or typed parameter that the copy fixes at a version."""

    at: Position
    address: Address
    version: str
    reference: str  # as evaluated, before pinning; for a typed parameter, "the parameter NAME"
    path: tuple[str, ...] = ()  # the logical ids of the nested stacks above it
    # A spliced version; the value itself, under Split or for a public parameter; a retyping.
    kind: Literal["version", "list", "value", "parameter"] = "version"
    destination: str = ""  # the first property or output that it reaches
    parameter: str = ""  # the one that is retyped
    location: Location = ()  # of the node that holds the value itself; empty if that is in the parameter file


@dataclass(frozen=True, kw_only=True, slots=True)
class Skipped:
    """One reference, typed parameter or template that the copy leaves as it is, and why."""

    at: Position
    reference: str
    skip: Skip
    address: Address | None = None  # what it reads, where that is known and may be shown
    path: tuple[str, ...] = ()
    is_typed: bool = False  # it is a typed SSM parameter, not a dynamic reference

    @property
    def cause(self) -> SkipReason:
        return self.skip.reason

    @property
    def reason(self) -> str:
        return self.skip.with_remedy

    @property
    def floats(self) -> bool:
        return self.skip.floats


@dataclass(frozen=True, kw_only=True, slots=True)
class StartupValue:
    """What a stamped container reads when it starts."""

    at: Position
    address: Address
    path: tuple[str, ...]
    task: str  # the task definition's logical id
    stamp: str  # its container's


class UnaskedTask(NamedTuple):
    """A task definition that gets a stamp or a pin by default, or no stamp although a glob of `restart` matches it."""

    path: tuple[str, ...]
    name: str
    at: Position
    gets_stamp: bool  # or will, once a value no longer waits
    pin: Address | None = None  # the secret that is pinned in it, where this is about no stamp

    @property
    def shown(self) -> str:
        return "/".join((*self.path, self.name))

    def in_lock(self, stack_name: str) -> str:
        return f"{stack_name}:{self.shown}{'' if self.gets_stamp else ':pinned' if self.pin else ':unstamped'}"


@dataclass(frozen=True, kw_only=True, slots=True)
class StampedResource:
    """A resource whose stamp carries a move of one of its sources to running code."""

    path: tuple[str, ...]
    name: str
    stamp: str
    sources: frozenset[Address | str]  # the addresses and the `value:` keys that it reads
    holder: str  # what keeps the old value until the stamp is deployed, such as "its published version"


@dataclass(frozen=True, kw_only=True, slots=True)
class FloatingResource:
    """A resource that keeps the values that it was made with, and to which the copy cannot carry new ones."""

    at: Position
    name: str
    sources: frozenset[Address | str]
    reason: str  # a whole sentence, which names the resource
    is_intended: bool  # the stack has `stamp: false`


@dataclass(frozen=True, kw_only=True, slots=True)
class KeptVersion:
    """A Lambda version that the copy must not replace, and so leaves with no stamp and no pin."""

    at: Position
    path: tuple[str, ...]
    name: str  # of the AWS::Lambda::Version, or of the SAM function
    why: str


@dataclass(frozen=True, kw_only=True, slots=True)
class FloatingRead:
    """One place that reads the latest of a name, which the same stack also gets from the lock."""

    at: Position
    address: Address  # of the lock's entry
    place: str  # such as Queue.QueueName
    path: tuple[str, ...]
    logical_id: str = ""  # of the resource that reads it, with a HOLE for what is not known; an output has none
    is_certain: bool = True  # no undecided condition stands between the template and that resource
    opt_in: str = ""  # the name that would pin it under `pinned`


@dataclass(frozen=True, kw_only=True, slots=True)
class BuiltTemplate:
    """One template of a stack's tree, and its copy."""

    source: Path
    file: str  # its copy, among the stack's files


@dataclass(frozen=True, kw_only=True, slots=True)
class BuiltStack:
    """One stack in one target: its parameter values, its pinned copies, and what building them found."""

    env: str
    name: str  # in CloudFormation
    parameters: dict[str, str]
    declared: tuple[str, ...]
    files: dict[str, bytes]
    templates: dict[tuple[str, ...], BuiltTemplate]  # by the logical ids of the nested stacks, from the top
    pins: tuple[Pin, ...]
    skipped: tuple[Skipped, ...]
    problems: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    notes: tuple[Problem, ...]  # how the copy's result differs from the template's, where that is meant
    stamped: tuple[Problem, ...]  # each resource that the copy stamps
    startup_values: tuple[StartupValue, ...]
    unasked_tasks: tuple[UnaskedTask, ...]
    stamped_resources: tuple[StampedResource, ...]
    floating_resources: tuple[FloatingResource, ...]
    kept_versions: tuple[KeptVersion, ...]
    copy_differs: bool  # other than by rebased paths
    needs_copy: bool  # the parameters do not fit the original
    bound: dict[str, BoundParameter]
    rebased_or_nested: tuple[tuple[str, Position], ...]  # each local path, as "CodeUri: src/", and where it is
    code_folders: dict[str, Path] = field(default_factory=dict)  # to copy beside the template, by their names there
    floating_reads: tuple[FloatingRead, ...] = ()

    @property
    def template_name(self) -> str:
        return self.templates[()].file

    @property
    def supplied(self) -> list[str]:
        return [name for name, bound in self.bound.items() if bound.field == "supplied"]

    def parameters_after(self, previous: Mapping[str, str]) -> dict[str, str]:
        """What a deploy leaves in a stack that held `previous`. What the file leaves out keeps its value."""
        defaults = {name: bound.default for name, bound in self.bound.items() if bound.default is not None}
        kept = {name: text for name, text in previous.items() if name in self.declared}
        return defaults | kept | self.parameters


@dataclass(kw_only=True, slots=True)
class BuildReport:
    """What the steps of one build have found so far."""

    pins: list[Pin] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    stamped: list[Problem] = field(default_factory=list)
    stamped_resources: list[StampedResource] = field(default_factory=list)
    floating_resources: list[FloatingResource] = field(default_factory=list)
    kept_versions: list[KeptVersion] = field(default_factory=list)
    startup_values: list[StartupValue] = field(default_factory=list)
    unasked_tasks: list[UnaskedTask] = field(default_factory=list)

    def note(self, at: Position, message: str) -> None:
        self.notes.append(Problem(at=at, message=message))

    def refuse(self, at: Position, message: str, fix: str) -> None:
        self.problems.append(Problem(at=at, message=message, fix=fix))

    def warn(self, at: Position, message: str, fix: str | None = None) -> None:
        self.warnings.append(Problem(at=at, message=message, fix=fix))
