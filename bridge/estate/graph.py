"""The order of deploys that an estate's edges ask for, the cycles that rule one out, and what is in doubt."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bridge.estate.conflicts import conflicts
from bridge.estate.deployment import unread_warning
from bridge.estate.edges import Edge, Located, edge_order
from bridge.estate.estate import Estate
from bridge.estate.order import Producers, Slack, Waits, order_of, reached, waves_of
from bridge.manifest import Target
from bridge.model.address import Address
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
    """Order the stacks and roots. An `unchanged` one takes no wave, unless it is downstream of one that does."""
    deployments, links = [deployment.consumer for deployment in estate.deployments], estate.edges()
    possible = {end: [_possible_edge(end, other) for other in others] for end, others in links.possible.items()}
    doubtful = [edge for its in possible.values() for edge in its]
    order = order_of(deployments, links, doubtful, Waits(estate))
    kept = _with_readers(set(deployments).difference(unchanged), [*links.edges, *doubtful])
    followed = set(order.followed)
    warnings = [
        *(_other_target_warning(read, estate.target) for read in links.elsewhere),
        *(_uncertain_edge_warning(edge) for edge in links.edges if not (edge.is_certain or edge in order.broken)),
        *(
            _broken_edge_warning(edge, slack)
            for edge, slack in order.broken.items()
            if not (slack.is_unused or order.cycles)
        ),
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
        edges=sorted({*links.edges, *(edge for cycle in order.cycles for edge in cycle)}, key=edge_order),
        waves=[] if order.cycles else waves_of([each for each in deployments if each in kept], order.followed),
        cycles=order.cycles,
        unchanged=[consumer for consumer in deployments if consumer not in kept],
        warnings=[*dict.fromkeys(warnings), *more_warnings],
    )


def waiting_cycles(estate: Estate, exists: Callable[[Address], bool] | None = None) -> list[Problem]:
    """The cycles that keep a published value from ever being made.

    Without `exists`, the lock tells which values there are. It is asked only about those of a cycle.
    """
    lock = estate.lock
    if not (exists or (lock and any(lock.entries[address].is_absent for address in lock.publishers))):
        return []
    deployments, waits = [deployment.consumer for deployment in estate.deployments], Waits(estate, exists)
    cycles = order_of(deployments, estate.edges(), (), waits).cycles
    return [cycle_problem(estate.target, cycle) for cycle in cycles if any(map(waits.is_missing, cycle))]


def cycle_problem(target: Target, cycle: Sequence[Edge]) -> Problem:
    steps = (f"{edge.consumer} needs {edge.crossing} from {edge.producer} ({edge.at})" for edge in cycle)
    fix = "give the key of one of these reads a `default`, or add that read once its value is deployed and locked"
    if len(cycle) == 1:
        fix = f"in {cycle[0].consumer}, take the value from the resource that makes it, and not from its key"
    return Problem(message=f"{target} has a cycle: {'; '.join(steps)}", fix=fix)


def _with_readers(changed: set[Consumer], edges: Iterable[Edge]) -> set[Consumer]:
    """A deploy may change all that it publishes."""
    readers: Producers = {}
    for edge in edges:
        readers.setdefault(edge.producer, set()).add(edge.consumer)
    return changed | reached(changed, readers)


def _broken_edge_warning(edge: Edge, slack: Slack) -> Problem:
    what = f"it gets {edge.crossing} as it is now" if slack.exists else f"it does without {edge.crossing} at first"
    message = f"{edge.consumer} is put before {edge.producer} to break a cycle, so {what}"
    return Problem(at=edge.at, message=message, fix=f"if the value changes, deploy {edge.consumer} again")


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
    order = f"{edge.consumer} is put after {edge.producer} for {edge.crossing}"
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
