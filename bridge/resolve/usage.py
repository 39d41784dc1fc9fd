"""The record of what one consumer has read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher
from bridge.model.problems import Position, Problem


class Wait(NamedTuple):
    """One read of a value that its publisher has yet to deploy."""

    address: Address
    publisher: Publisher
    name: str  # its key, or else its source's name
    problem: Problem


@dataclass(kw_only=True, slots=True)
class Usage:
    """What one consumer has read, and what went wrong."""

    entries: dict[Address, Entry] = field(default_factory=dict)
    read_with_value: set[Address] = field(default_factory=set)  # the other entries are used only for their versions
    places: dict[Address, Position] = field(default_factory=dict)  # where each entry was first read
    keys: dict[str, Address] = field(default_factory=dict)
    asked: dict[str, Address] = field(default_factory=dict)  # like `keys`, but with those that failed too
    stamped: dict[Address, str] = field(default_factory=dict)  # the version that stamps took of each unpinned secret
    named_by: dict[Address, set[Address]] = field(default_factory=dict)  # the values that a source's name is made from
    literals: list[str] = field(default_factory=list)  # `value:` keys
    too_old: set[Address] = field(default_factory=set)  # below a min_version
    credentials: set[Address] = field(default_factory=set)  # may be ones, and the manifest does not say
    withheld: set[Address] = field(default_factory=set)  # those of them that a template reads with no key
    problems: dict[Problem, Address | None] = field(default_factory=dict)  # with the address at fault, if one is
    warnings: list[Problem] = field(default_factory=list)
    pending: set[Address] = field(default_factory=set)  # asked for, and not fetched yet
    waits: list[Wait] = field(default_factory=list)  # once the job is over, each is among the problems too
    left_out: list[Wait] = field(default_factory=list)  # those that a query with no keys does without
