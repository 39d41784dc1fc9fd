"""The order of deploys that an estate's edges ask for, the cycles that rule one out, and what is in doubt."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from bridge.estate.conflicts import conflicts
from bridge.estate.deployment import unread_warning
from bridge.estate.edges import Edge, Located
from bridge.estate.estate import Estate
from bridge.manifest import Target
from bridge.model.consumer import Consumer
from bridge.model.problems import Problem
from bridge.model.reads import TERRAFORM_OUTPUT, Made, Read

_GUARDS = {"condition": "the condition {}", "count": "the `count` or `for_each` of {}", "enabled": "`enabled`"}


@dataclass(frozen=True, kw_only=True, slots=True)
class Graph:
    target: Target
    deployments: list[Consumer]
    edges: list[Edge]
    waves: list[list[Consumer]]  # none if there is a cycle
    cycles: list[list[Edge]]
    unchanged: list[Consumer]  # those that --since leaves out
    warnings: list[Problem]


def graph_of(estate: Estate, unchanged: Collection[Consumer] = (), more_warnings: Sequence[Problem] = ()) -> Graph:
    """Order the stacks and roots. The `unchanged` ones take no wave, but still pass the order on."""
    deployments, links = [deployment.consumer for deployment in estate.deployments], estate.edges()
    edges = sorted(links.edges, key=lambda edge: (str(edge.producer), str(edge.consumer), edge.kind, edge.name))
    possible = {end: [_possible_edge(end, other) for other in others] for end, others in links.possible.items()}
    order = _with_possible(deployments, edges, [edge for its in possible.values() for edge in its])
    followed, cycles = set(order), _cycles(deployments, edges)
    warnings = [
        *(_other_target_warning(read, estate.target) for read in links.elsewhere),
        *(_uncertain_edge_warning(edge) for edge in links.edges if not edge.is_certain),
        *(
            _possible_edge_warning(end, others, is_followed=followed.issuperset(possible[end]))
            for end, others in links.possible.items()
        ),
        *_unread_warnings(estate),
        *conflicts(estate),
    ]
    return Graph(
        target=estate.target,
        deployments=deployments,
        edges=edges,
        waves=[] if cycles else _waves(deployments, order, set(deployments).difference(unchanged)),
        cycles=cycles,
        unchanged=list(unchanged),
        warnings=[*dict.fromkeys(warnings), *more_warnings],
    )


def _waves(deployments: Sequence[Consumer], edges: Sequence[Edge], kept: Collection[Consumer]) -> list[list[Consumer]]:
    """Put each of `kept` in its earliest wave. There must be no cycle."""
    producers = _producers(deployments, edges)
    before: dict[Consumer, int] = {}  # how many waves come before it
    for consumer in TopologicalSorter(producers).static_order():
        before[consumer] = max((before[producer] + (producer in kept) for producer in producers[consumer]), default=0)
    count = max((before[consumer] + 1 for consumer in kept), default=0)
    waves: list[list[Consumer]] = [[] for _ in range(count)]
    for consumer in deployments:
        if consumer in kept:
            waves[before[consumer]].append(consumer)
    return waves


def _with_possible(deployments: Sequence[Consumer], edges: Sequence[Edge], possible: Sequence[Edge]) -> list[Edge]:
    """The edges, and each possible one that closes no cycle. To wait for one that is not real does no harm."""
    producers, kept = _producers(deployments, edges), [*edges]
    for edge in possible:
        if edge.consumer not in _upstream(edge.producer, producers):
            producers[edge.consumer].add(edge.producer)
            kept.append(edge)
    return kept


def _cycles(deployments: Sequence[Consumer], edges: Sequence[Edge]) -> list[list[Edge]]:
    """For each group of deployments that all wait for each other, the edges among them."""
    producers = _producers(deployments, edges)
    with suppress(CycleError):  # the search below is slow for a long chain
        TopologicalSorter(producers).prepare()
        return []
    upstream = {consumer: _upstream(consumer, producers) for consumer in deployments}
    groups: dict[frozenset[Consumer], list[Edge]] = {}
    for edge in edges:
        if edge.consumer in upstream[edge.producer]:
            groups.setdefault(upstream[edge.producer], []).append(edge)
    return list(groups.values())


def _producers(deployments: Sequence[Consumer], edges: Sequence[Edge]) -> dict[Consumer, set[Consumer]]:
    producers: dict[Consumer, set[Consumer]] = {consumer: set() for consumer in deployments}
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


def _possible_edge(end: Located[Read] | Located[Made], other: Consumer) -> Edge:
    producer, consumer = (other, end.owner) if isinstance(end.record, Read) else (end.owner, other)
    return Edge(producer=producer, consumer=consumer, kind=end.source.kind, name=end.record.shown, at=end.at)


def _possible_edge_warning(end: Located[Read] | Located[Made], others: list[Consumer], *, is_followed: bool) -> Problem:
    owner, kind, shown, is_read = end.owner, end.source.kind, end.record.shown, isinstance(end.record, Read)
    names = " or ".join(map(str, others))
    fix = "give the name a value in the repository, or order them by hand"
    if kind == TERRAFORM_OUTPUT and is_read:
        what = f"{owner} reads {shown} from a state that cannot be worked out, and may be that of {names}"
        fix = "read it by a `terraform_output` key with `root`"
    elif kind == TERRAFORM_OUTPUT:
        what, fix = f"the state of {owner} is not known, and {names} may read it", "give the root its `state`"
    else:
        own, other = ("reads", "make") if is_read else ("makes", "read")
        what = f"{owner} {own} {kind} {shown}, whose name is not all known, and {names} may {other} it"
    verdict = "the order assumes an edge" if is_followed else "the order may be wrong"
    return Problem(at=end.at, message=f"{verdict}: {what}", fix=fix)


def _uncertain_edge_warning(edge: Edge) -> Problem:
    guard = edge.guard
    unknown = _GUARDS[guard.kind].format(guard.name) if guard else "whether both are in one region and account"
    order = f"{edge.consumer} is put after {edge.producer} for {edge.kind} {edge.name}"
    return Problem(at=edge.at, message=f"{order}, though {unknown} is not known without AWS")


def _other_target_warning(read: Located[Read], target: Target) -> Problem:
    if read.record.maker and read.region == target.region:
        what = f"{read.record.maker}, which is not in {target}"
    else:
        what = f"{read.source.kind} {read.record.shown} in {read.region}"
    message = f"{read.owner} needs {what}, and graph orders each target by itself"
    return Problem(at=read.at, message=message, fix="deploy that first")


def _unread_warnings(estate: Estate) -> Iterator[Problem]:
    for deployment in estate.deployments if len(estate.deployments) > 1 else ():
        yield from (unread_warning(part, f"{deployment.consumer} may be ordered wrongly") for part in deployment.unread)
