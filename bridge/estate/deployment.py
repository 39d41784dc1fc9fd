"""One stack, root or script of a target, with what it makes and reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bridge.cloudformation.built_stack import Pin, Skipped
from bridge.model.problems import Position, Problem
from bridge.model.reads import Consumer, Made, Read, Unread


class KeysQuery(NamedTuple):
    """A call by which a root's code asks for keys."""

    patterns: Sequence[str] | None  # None for every key but outputs and exports
    at: Position


class StackQuery(NamedTuple):
    """A call by which a root deploys one of the manifest's stacks."""

    key: str
    overrides: Mapping[str, str]  # those that are known
    at: Position


@dataclass(frozen=True, kw_only=True, slots=True)
class Deployment:
    consumer: Consumer
    makes: Sequence[Made] = ()
    reads: Sequence[Read] = ()
    unread: Sequence[Unread] = ()
    problems: Sequence[Problem] = ()  # why its files cannot be read; it then has only what the manifest tells
    queries: Sequence[KeysQuery] = ()  # of a root
    stacks: Sequence[StackQuery] = ()  # of a root
    pins: Sequence[Pin] = ()  # of a stack: what generation would pin
    skipped: Sequence[Skipped] = ()  # of a stack: what generation would leave as it is
