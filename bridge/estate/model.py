"""What each deployment makes and reads, and the edges between deployments."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bridge.estate.consumers import Consumer
from bridge.manifest import Target
from bridge.model.address import SECRET, SSM
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position, Problem

STACK_OUTPUT, TERRAFORM_OUTPUT, DEPENDENCY = "stack_output", "terraform_output", "dependency"
ACCOUNT = "${account}"  # stands for the target's own, where neither the manifest nor a lock gives it


@dataclass(frozen=True, kw_only=True, slots=True)
class Item:
    """Something that a deployment makes or reads."""

    kind: str  # a source kind, or DEPENDENCY
    name: str  # with a HOLE for each unknown part; of an output, that of its stack or state
    shown: str
    at: Position
    region: str | None = None  # None for the target's
    account: str | None = None  # None for the target's; a profile's name where only that is known
    condition: str | None = None  # what it depends on that is not known, such as "the condition IsProd"
    producer: Consumer | None = None  # where the read itself names it
    is_version: bool = False  # of a secret: only its value is made here
    is_metadata: bool = False  # of a secret: its value is not read
    takes: Callable[[str], bool] | None = None  # of a path: whether the parameter of this name is read


@dataclass(kw_only=True, slots=True)
class Inventory:
    """Of one deployment."""

    makes: list[Item] = field(default_factory=list)
    reads: list[Item] = field(default_factory=list)
    unread: list[Problem] = field(default_factory=list)  # the parts of its code that could not be looked at


@dataclass(frozen=True, kw_only=True, slots=True)
class Edge:
    producer: Consumer
    consumer: Consumer
    kind: str
    name: str
    at: Position = field(compare=False)  # of the read


@dataclass(frozen=True, kw_only=True, slots=True)
class Graph:
    target: Target
    deployments: list[Consumer]
    edges: list[Edge]
    waves: list[list[Consumer]]  # none if there is a cycle
    cycles: list[list[Edge]]
    unchanged: list[Consumer]  # those that --since leaves out
    warnings: list[Problem]


def with_placeholders(name: str) -> str:
    return name.replace(HOLE, "${...}")


def account_in(arn: str | None) -> str | None:
    return arn and (arn.split(":")[4:5] or [arn])[0]


def value_from_items(item: Item) -> list[Item]:
    """What an ECS container reads by this ValueFrom. With an unknown start, it may be of either kind."""
    parts = item.name.split(":")
    if parts[0] == "arn" and parts[2:3] == ["secretsmanager"]:
        return [replace(item, kind=SECRET, name=":".join(parts[:7]))]
    return [replace(item, kind=kind) for kind in ((SSM, SECRET) if item.name.startswith(HOLE) else (SSM,))]
