"""Match what each deployment reads with what the others make."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

from bridge.manifest.names import child_key, matches
from bridge.manifest.scope import Scope, with_account_variable
from bridge.model.address import SSM, Address
from bridge.model.consumer import Consumer
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position
from bridge.model.reads import DEPENDENCY, STACK_OUTPUT, TERRAFORM_OUTPUT, Guard, Made, Read
from bridge.model.source_matching import NameIndex, is_same_source, may_be_same_source, plain_names, source_names

R_co = TypeVar("R_co", Read, Made, covariant=True)

_ACCOUNT_ID = re.compile(r"[0-9]{12}")
_WITHOUT_A_REGION = (TERRAFORM_OUTPUT, DEPENDENCY)


@dataclass(frozen=True, slots=True)
class Located(Generic[R_co]):
    """A read or a thing made, with its owner, and with one spelling for what it names and where that is."""

    owner: Consumer
    record: R_co
    source: Address  # of an output, its stack or its state
    region: str
    account: str

    @property
    def is_exact(self) -> bool:
        return not any(HOLE in name for name in plain_names(self.source))

    @property
    def place(self) -> tuple[str, str]:
        return self.region, self.account

    @property
    def at(self) -> Position:
        record: Read | Made = self.record
        return (record.named_at if isinstance(record, Read) else None) or record.at


@dataclass(frozen=True, kw_only=True, slots=True)
class Edge:
    """The producer makes something that the consumer reads."""

    producer: Consumer
    consumer: Consumer
    kind: str
    name: str
    at: Position = field(compare=False)  # of the read
    # What it rests on that is not known: a condition or a count, or else that both ends are in one region and account.
    guard: Guard | None = field(default=None, compare=False)
    is_certain: bool = field(default=True, compare=False)
    reads: tuple[Read, ...] = field(default=(), compare=False)

    @property
    def crossing(self) -> str:
        return f"{self.kind} {self.name}"


def edge_order(edge: Edge) -> tuple[str, ...]:
    return str(edge.producer), str(edge.consumer), edge.kind, edge.name


class Links(NamedTuple):
    edges: list[Edge]  # in the order of the reads
    own: list[Edge]  # from a stack or root to itself, where it takes its own value by a key
    # Each read or thing made whose name is not all known, with the others that may be at its other end.
    possible: dict[Located[Read] | Located[Made], list[Consumer]]
    elsewhere: list[Located[Read]]  # the reads that another target may have to serve first


class Candidates(NamedTuple):
    read: Located[Read]
    same: list[Located[Made]]
    possible: list[Located[Made]]  # one of the two names is not all known


class Makers:
    """All that a target's stacks and roots make, to be looked up by name."""

    def __init__(self, scope: Scope, makes: Mapping[Consumer, Sequence[Made]]) -> None:
        self.scope, self._account = scope, with_account_variable(scope.account())
        # A root that deploys a stack is given the very records of that stack.
        self._owned = {(owner, id(made)) for owner, records in makes.items() for made in records}
        by_kind: dict[str, list[Located[Made]]] = defaultdict(list)
        for owner, records in makes.items():
            for made in records:
                by_kind[made.source.kind].append(self.located(owner, made, made.source))
        self._by_kind = {
            kind: NameIndex(found, lambda made: source_names(made.source)) for kind, found in by_kind.items()
        }

    def of(self, reader: Consumer, read: Read) -> Candidates:
        """What the read may find, less what it need not wait for."""
        located = self.located(reader, read, _subject(read))
        source = located.source
        index = self._by_kind.get(SSM if source.is_path else source.kind)
        named = index.candidates(None if source.is_path else source_names(source)) if index else []
        found = [made for made in named if _may_meet(located, made) and not self._is_shared(located, made)]
        found = _without_needless_writers(located, found)
        same = [made for made in found if _is_same(located, made)]
        possible = [made for made in found if not _is_same(located, made) and _may_be_same(located, made)]
        return Candidates(located, same, possible)

    def located(self, owner: Consumer, record: R_co, source: Address) -> Located[R_co]:
        region, account = record.region, record.account
        parts = source.name.split(":")
        if (source.is_parameter or source.is_in_secrets_manager) and parts[0] == "arn" and len(parts) > 5:
            region, account = parts[3], parts[4]
        return Located(owner, record, source, region or self.scope.target.region, account or self._account)

    def _is_shared(self, read: Located[Read], made: Located[Made]) -> bool:
        """Whether it is the reader's own, listed again because a root deploys a stack."""
        return made.owner != read.owner and (read.owner, id(made.record)) in self._owned


def link(makers: Makers, reads: Mapping[Consumer, Iterable[Read]]) -> Links:
    """Join every stack's and root's reads, which must have sources, with what is made."""
    edges: dict[Edge, Edge] = {}
    possible: dict[Located[Read] | Located[Made], dict[Consumer, None]] = defaultdict(dict)
    elsewhere: list[Located[Read]] = []
    other_regions = set(makers.scope.environment.spec.regions) - {makers.scope.target.region}

    def add(edge: Edge) -> None:
        first = edges.get(edge, edge)
        is_settled = edge in edges and first.is_certain  # one certain read settles it
        if edge.producer != edge.consumer or any(map(_may_wait_for_itself, edge.reads)):
            reads = (*first.reads, *edge.reads) if edge in edges else edge.reads
            edges[edge] = replace(first if is_settled else edge, at=first.at, reads=reads)

    for reader, records in reads.items():
        for record in records:
            read, same, maybe = makers.of(reader, record)
            kind, is_path = read.source.kind, read.source.is_path
            if record.maker and record.maker not in reads:
                elsewhere.append(read)
            elif record.maker and kind != STACK_OUTPUT:  # a root may deploy the stack, and then makes its outputs too
                add(
                    Edge(
                        producer=record.maker,
                        consumer=reader,
                        kind=kind,
                        name=record.shown,
                        at=read.at,
                        reads=(record,),
                    )
                )
            elif not is_path and (own := next((made for made in same if _serves_itself(read, made)), None)):
                add(_edge(read, own))
            else:
                for made in same:
                    add(_edge(read, made))
                for made in maybe if is_path or not same else ():
                    if made.owner != reader and read.is_exact and not made.is_exact:
                        possible[made][reader] = None
                    elif made.owner != reader:
                        possible[read][made.owner] = None
                if not same and kind not in _WITHOUT_A_REGION and read.region in other_regions:
                    elsewhere.append(read)
    between, loops = (
        [edge for edge in edges.values() if (edge.producer == edge.consumer) is which] for which in (False, True)
    )
    return Links(between, loops, {end: list(others) for end, others in possible.items()}, elsewhere)


def _may_wait_for_itself(read: Read) -> bool:
    """A path does without what its own reader has yet to make, and a root can put off a stack that it deploys."""
    return bool(read.key and read.source and not read.source.is_path and not read.is_inherited)


def _serves_itself(read: Located[Read], made: Located[Made]) -> bool:
    """A key needs a secret's value, which another may write."""
    is_enough = made.record.sets_value or not (read.record.key and read.source.is_in_secrets_manager)
    return made.owner == read.owner and is_enough and _edge(read, made).is_certain


def _subject(read: Read) -> Address:
    """What must be made for the read to work. An output comes with its stack or its state."""
    source = read.source
    assert source is not None
    if source.kind == STACK_OUTPUT:
        return Address(source.kind, source.name.rpartition(".")[0])
    return Address(source.kind, source.get("state") or "") if source.kind == TERRAFORM_OUTPUT else source


def _edge(read: Located[Read], made: Located[Made]) -> Edge:
    guard = read.record.guard or made.record.guard
    return Edge(
        producer=made.owner,
        consumer=read.owner,
        kind=made.source.kind,
        name=made.record.shown if read.source.is_path else read.record.shown,
        at=read.at,
        guard=guard,
        is_certain=guard is None and read.place == made.place,
        reads=(read.record,),
    )


def _without_needless_writers(read: Located[Read], found: list[Located[Made]]) -> list[Located[Made]]:
    """Who writes a secret's value waits for its creator alone, and so does who reads only its name or ARN."""
    if read.record.key:
        return found
    writes = any(made.record.is_version and made.owner == read.owner and _is_same(read, made) for made in found)
    return [made for made in found if not (made.record.is_version and (writes or read.record.is_metadata))]


def _may_meet(read: Located[Read], made: Located[Made]) -> bool:
    """Whether both may be in one region and account."""
    if read.source.kind in _WITHOUT_A_REGION:
        return True
    is_other_region = read.region != made.region and HOLE not in read.region + made.region
    are_known = all(map(_ACCOUNT_ID.fullmatch, (read.account, made.account)))
    return not is_other_region and not (are_known and read.account != made.account)


def _is_same(read: Located[Read], made: Located[Made]) -> bool:
    path, key = read.source, read.record.key
    if not path.is_path:
        return is_same_source(read.source, made.source)
    (child,) = (f"/{name}" for name in plain_names(made.source))
    is_under = made.is_exact and path.holds(child)
    return is_under and (key is None or matches(child_key(key, path.name, child), read.record.child_keys))


def _may_be_same(read: Located[Read], made: Located[Made]) -> bool:
    if not read.source.is_path:
        return may_be_same_source(read.source, made.source)
    below = Address(SSM, f"{read.source.name.rstrip('/')}/{HOLE}")
    return not (read.is_exact and made.is_exact) and may_be_same_source(below, made.source)
