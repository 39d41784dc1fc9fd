"""The order of deploys that the edges ask for, and the cycles that rule one out."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from bridge.estate.consumers import Consumer
from bridge.estate.model import Edge


def waves_of(
    deployments: Sequence[Consumer], edges: Sequence[Edge], kept: Collection[Consumer]
) -> list[list[Consumer]]:
    """Each of `kept` in its earliest wave. The others take no wave, but still pass the order on. There is no cycle."""
    producers = _producers(deployments, edges)
    before: dict[Consumer, int] = {}  # how many waves come before it
    for each in TopologicalSorter(producers).static_order():
        before[each] = max((before[producer] + (producer in kept) for producer in producers[each]), default=0)
    count = max((before[each] + 1 for each in kept), default=0)
    waves: list[list[Consumer]] = [[] for _ in range(count)]
    for each in deployments:
        if each in kept:
            waves[before[each]].append(each)
    return waves


def with_possible(deployments: Sequence[Consumer], edges: Sequence[Edge], possible: Sequence[Edge]) -> list[Edge]:
    """The edges, and each possible one that closes no cycle. To wait for one that is not real does no harm."""
    producers, kept = _producers(deployments, edges), [*edges]
    for edge in possible:
        if edge.consumer not in _upstream(edge.producer, producers):
            producers[edge.consumer].add(edge.producer)
            kept.append(edge)
    return kept


def cycles_of(deployments: Sequence[Consumer], edges: Sequence[Edge]) -> list[list[Edge]]:
    """For each group of deployments that all wait for each other, the edges among them."""
    producers = _producers(deployments, edges)
    with suppress(CycleError):  # the search below is slow for a long chain
        TopologicalSorter(producers).prepare()
        return []
    upstream = {each: _upstream(each, producers) for each in deployments}
    groups: dict[frozenset[Consumer], list[Edge]] = {}
    for edge in edges:
        if edge.consumer in upstream[edge.producer]:
            groups.setdefault(upstream[edge.producer], []).append(edge)
    return list(groups.values())


def _producers(deployments: Sequence[Consumer], edges: Sequence[Edge]) -> dict[Consumer, set[Consumer]]:
    producers: dict[Consumer, set[Consumer]] = {each: set() for each in deployments}
    for edge in edges:
        producers[edge.consumer].add(edge.producer)
    return producers


def _upstream(start: Consumer, producers: dict[Consumer, set[Consumer]]) -> frozenset[Consumer]:
    found: set[Consumer] = set()
    waiting = [start]
    while waiting:
        new = producers[waiting.pop()] - found
        found |= new
        waiting += new
    return frozenset(found)
