"""Which edges an order of deploys follows, and the cycles that rule every order out."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from bridge.estate.edges import Edge, Links, edge_order
from bridge.estate.estate import Estate
from bridge.manifest.names import child_key
from bridge.manifest.specs import Defaultable
from bridge.model.address import EXPORT, SECRET, SSM, Address, fold
from bridge.model.consumer import Consumer
from bridge.model.reads import Read
from bridge.resolve import Values
from bridge.terraform.roots.code import RootCode
from bridge.terraform.roots.used_keys import needed_keys, used_keys

Producers = dict[Consumer, set[Consumer]]


class Slack(NamedTuple):
    """Why a read need not wait for its maker. The greater of two gives way first."""

    is_unused: bool  # a query with no keys implies it, and the root's code does not name it
    exists: bool
    has_default: bool
    is_optional: bool  # such a query implies it, and the code can do without it


class _Taken(NamedTuple):
    """The folded keys that a root's code takes, with those in the scripts among them."""

    used: set[str] | None  # None if it may take any
    needed: set[str]


class Order(NamedTuple):
    followed: list[Edge]
    broken: dict[Edge, Slack]  # each would close a cycle, and need not wait
    cycles: list[list[Edge]]


class Waits:
    """Tells whether an edge's value must wait for its maker. One that may not exist is taken to wait."""

    def __init__(self, estate: Estate, exists: Callable[[Address], bool] | None = None) -> None:
        """Without `exists`, the lock tells which values there are."""
        self._estate, self._exists = estate, exists
        self._taken = cache(partial(_taken_keys, estate))

    def slack(self, edge: Edge) -> Slack:
        return min(self._slack(edge, read) for read in edge.reads)

    def is_missing(self, edge: Edge) -> bool:
        """Whether its value is known not to exist yet."""
        return any(self._is_there(edge, read) is False for read in edge.reads)

    def _slack(self, edge: Edge, read: Read) -> Slack:
        declared, key = self._estate.scope.keys.get(read.key or ""), read.key or ""
        if read.source and read.source.is_path:
            key = child_key(key, read.source.name, edge.name)
        taken = self._taken(edge.consumer) if read.is_implied and edge.consumer.kind == "root" else None
        return Slack(
            is_unused=bool(taken and taken.used is not None and fold(key) not in taken.used),
            exists=bool(self._is_there(edge, read)),
            has_default=bool(declared and isinstance(declared.spec, Defaultable) and declared.spec.default is not None),
            is_optional=bool(taken and (edge.producer == edge.consumer or fold(key) not in taken.needed)),
        )

    def _is_there(self, edge: Edge, read: Read) -> bool | None:
        is_by_name = edge.kind in (SSM, SECRET, EXPORT) and not (read.region or read.account)
        address = self._estate.keys.addresses.get(read.key) if read.key else read.source if is_by_name else None
        if address is None:
            return None
        address = address.child(edge.name) if address.is_path else address
        if self._exists:
            return self._exists(address)
        entry = self._estate.lock.entries.get(address) if self._estate.lock else None
        return None if entry is None else not entry.is_absent


def order_of(deployments: Sequence[Consumer], links: Links, possible: Sequence[Edge], waits: Waits) -> Order:
    """Follow every edge but those that close a cycle and need not wait. To wait for a `possible` one does no harm."""
    slacks = {edge: waits.slack(edge) for cycle in _cycles(deployments, links.edges) for edge in cycle}
    yielding = sorted((edge for edge, slack in slacks.items() if any(slack)), key=slacks.__getitem__)
    followed = [edge for edge in links.edges if not any(slacks.get(edge, ()))]
    cycles = _cycles(deployments, followed)
    cycles += ([edge] for edge in links.own if not any(waits.slack(edge)) and waits.is_missing(edge))
    producers, broken = _producers(deployments, followed), {}
    used, unused = ([edge for edge in yielding if slacks[edge].is_unused is which] for which in (False, True))
    for edge in (*used, *possible, *unused):
        if edge.consumer not in reached([edge.producer], producers):
            producers[edge.consumer].add(edge.producer)
            followed.append(edge)
        elif edge in slacks:
            broken[edge] = slacks[edge]
    return Order(followed, broken, cycles)


def waves_of(deployments: Sequence[Consumer], edges: Iterable[Edge]) -> list[list[Consumer]]:
    """Put each deployment in its earliest wave. There must be no cycle, and an edge from any other does not count."""
    place = {consumer: number for number, consumer in enumerate(deployments)}
    sorter = TopologicalSorter(_producers(deployments, (edge for edge in edges if edge.producer in place)))
    sorter.prepare()
    waves = []
    while ready := sorter.get_ready():
        waves.append(sorted(ready, key=place.__getitem__))
        sorter.done(*ready)
    return waves


def reached(starts: Iterable[Consumer], steps: Producers) -> frozenset[Consumer]:
    """All that one step or more lead to."""
    found: set[Consumer] = set()
    pending = list(starts)
    while pending:
        new = steps.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return frozenset(found)


def _taken_keys(estate: Estate, root: Consumer) -> _Taken:
    deployment = estate.deployment(root)
    if deployment.problems:
        return _Taken(None, set())
    code = RootCode(Values(estate.keys.resolver), root.key, estate.codebase.code)
    variables = (read for read in deployment.reads if read.how == "variable")
    bound = [fold(name) for read in variables for name in (read.key or "", read.written)]
    used, needed = used_keys(code), _with_scripts(estate, [*needed_keys(code), *bound])
    return _Taken(None if used is None else _with_scripts(estate, [*used, *bound]), needed)


def _with_scripts(estate: Estate, keys: list[str]) -> set[str]:
    scripts = {fold(script.consumer.key): script for script in estate.scripts}
    for key in keys:
        keys += (fold(read.written) for read in scripts.pop(key).reads) if key in scripts else ()
    return set(keys)


def _cycles(deployments: Collection[Consumer], edges: Sequence[Edge]) -> list[list[Edge]]:
    """For each group of deployments that all wait for each other, the edges among them."""
    producers = _producers(deployments, edges)
    with suppress(CycleError):  # the search below is slow for a long chain
        TopologicalSorter(producers).prepare()
        return []
    upstream = {consumer: reached([consumer], producers) for consumer in deployments}
    groups: dict[frozenset[Consumer], list[Edge]] = {}
    for edge in sorted(edges, key=edge_order):
        if edge.consumer in upstream[edge.producer]:
            groups.setdefault(upstream[edge.producer], []).append(edge)
    return list(groups.values())


def _producers(deployments: Iterable[Consumer], edges: Iterable[Edge]) -> Producers:
    producers: Producers = {consumer: set() for consumer in deployments}
    for edge in edges:
        producers[edge.consumer].add(edge.producer)
    return producers
