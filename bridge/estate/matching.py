"""Match what each deployment reads with what the others make."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.cloudformation.references.name_index import NameIndex, Names
from bridge.estate.consumers import Consumer
from bridge.estate.model import ACCOUNT, DEPENDENCY, STACK_OUTPUT, TERRAFORM_OUTPUT, Edge, Inventory, Item
from bridge.estate.waves import with_possible
from bridge.manifest.scope import Scope
from bridge.model.address import EXPORT, SECRET, SSM, SSM_PATH, bare_parameter_name
from bridge.model.dynamic_references import HOLE, may_stand_for
from bridge.model.problems import Problem
from bridge.resolve.secret_matching import secret_names

_ACCOUNT_ID = re.compile(r"[0-9]{12}")
_REGIONAL = (SSM, SECRET, EXPORT, STACK_OUTPUT)


class _Located(NamedTuple):
    """An item with one spelling for its name and place."""

    owner: Consumer
    item: Item
    names: frozenset[str]
    region: str
    account: str

    @property
    def is_exact(self) -> bool:
        return HOLE not in self.item.name.rpartition(":parameter")[2].rpartition(":secret:")[2]


@dataclass(kw_only=True, slots=True)
class Matches:
    edges: list[Edge] = field(default_factory=list)
    order: list[Edge] = field(default_factory=list)  # the edges, and those that may be real
    warnings: list[Problem] = field(default_factory=list)


def match(scope: Scope, inventories: Mapping[Consumer, Inventory]) -> Matches:
    matcher = _Matcher(scope, inventories)
    for owner, inventory in inventories.items():
        for item in inventory.reads:
            matcher.add(_located(scope, owner, item))
    return matcher.result()


class _Matcher:
    def __init__(self, scope: Scope, inventories: Mapping[Consumer, Inventory]) -> None:
        self._scope, self._inventories = scope, inventories
        self._edges: dict[Edge, list[str]] = {}  # each with what it rests on that is not known
        self._possible: dict[tuple[Consumer, Item, bool], dict[Consumer, None]] = defaultdict(dict)
        self._warnings: list[Problem] = []
        self._owned = {(owner, id(item)) for owner, inventory in inventories.items() for item in inventory.makes}
        made: dict[str, list[_Located]] = defaultdict(list)
        for owner, inventory in inventories.items():
            for item in inventory.makes:
                made[item.kind].append(_located(scope, owner, item))
        self._made = {kind: NameIndex(each, _whole_names) for kind, each in made.items()}

    def add(self, read: _Located) -> None:
        item = read.item
        if item.producer and item.producer not in self._inventories:
            self._warn_of_another_target(read, f"{item.producer}, which is not in {self._scope.target}")
            return
        if item.producer and item.kind != STACK_OUTPUT:  # a root may deploy the stack, and then makes its outputs too
            self._add_edge(item.producer, read, item.kind, item.shown, [])
            return
        kind = SSM if item.kind == SSM_PATH else item.kind
        named = self._made[kind].candidates(_whole_names(read)) if kind in self._made else []
        candidates = [made for made in named if _may_meet(read, made) and not self._is_shared(read, made)]
        candidates = _without_needless_writers(read, candidates)
        same = [made for made in candidates if _is_same(read, made)]
        is_path = item.kind == SSM_PATH
        if not is_path and any(made.owner == read.owner and not _doubts(read, made) for made in same):
            return
        for made in same:
            shown = made.item.shown if is_path else item.shown
            self._add_edge(made.owner, read, made.item.kind, shown, _doubts(read, made))
        for made in candidates if is_path or not same else ():
            if made.owner != read.owner and not _is_same(read, made) and _may_be_same(read, made):
                unknown, other = (made, read) if read.is_exact and not made.is_exact else (read, made)
                self._possible[unknown.owner, unknown.item, unknown is read][other.owner] = None
        regions = self._scope.environment.spec.regions
        if kind in _REGIONAL and not same and read.region != self._scope.target.region and read.region in regions:
            self._warn_of_another_target(read, f"{item.kind} {item.shown} in {read.region}")

    def result(self) -> Matches:
        warnings = list(self._warnings)
        for edge, doubts in self._edges.items():
            if doubts:
                message = (
                    f"{edge.consumer} is put after {edge.producer} for {edge.kind} {edge.name}, "
                    f"though {doubts[0]} is not known without AWS"
                )
                warnings.append(Problem(at=edge.at, message=message))
        edges = sorted(self._edges, key=lambda e: (str(e.producer), str(e.consumer), e.kind, e.name))
        possible = {end: [_edge(*end, other) for other in others] for end, others in self._possible.items()}
        order = with_possible([*self._inventories], edges, [edge for each in possible.values() for edge in each])
        followed = set(order)
        for (owner, item, is_read), others in self._possible.items():
            is_followed = followed.issuperset(possible[owner, item, is_read])
            warnings.append(_possible_edge(owner, item, [*others], is_read=is_read, is_followed=is_followed))
        for owner, inventory in self._inventories.items() if len(self._inventories) > 1 else ():
            for part in inventory.unread:
                message = f"{part.message} is not read, so {owner} may be ordered wrongly"
                warnings.append(Problem(at=part.at, message=message, fix=part.fix))
        return Matches(edges=edges, order=order, warnings=list(dict.fromkeys(warnings)))

    def _is_shared(self, read: _Located, made: _Located) -> bool:
        """Whether it is the reader's own, listed again because a root deploys a stack."""
        return made.owner != read.owner and (read.owner, id(made.item)) in self._owned

    def _add_edge(self, producer: Consumer, read: _Located, kind: str, name: str, doubts: list[str]) -> None:
        if producer != read.owner:
            edge = Edge(producer=producer, consumer=read.owner, kind=kind, name=name, at=read.item.at)
            if self._edges.setdefault(edge, doubts):  # one certain read settles it
                self._edges[edge] = doubts

    def _warn_of_another_target(self, read: _Located, what: str) -> None:
        message = f"{read.owner} needs {what}, and graph orders each target by itself"
        self._warnings.append(Problem(at=read.item.at, message=message, fix="deploy that first"))


def _without_needless_writers(read: _Located, candidates: list[_Located]) -> list[_Located]:
    """Who writes a secret's value waits for its creator alone, and so does who reads only its name or ARN."""
    writes = any(made.item.is_version and made.owner == read.owner and _is_same(read, made) for made in candidates)
    return [made for made in candidates if not (made.item.is_version and (writes or read.item.is_metadata))]


def _edge(owner: Consumer, item: Item, is_read: bool, other: Consumer) -> Edge:
    producer, consumer = (other, owner) if is_read else (owner, other)
    return Edge(producer=producer, consumer=consumer, kind=item.kind, name=item.shown, at=item.at)


def _possible_edge(owner: Consumer, item: Item, others: list[Consumer], *, is_read: bool, is_followed: bool) -> Problem:
    names = " or ".join(map(str, others))
    fix = "give the name a value in the repository, or order them by hand"
    if item.kind == TERRAFORM_OUTPUT and is_read:
        what = f"{owner} reads {item.shown} from a state that cannot be worked out, and may be that of {names}"
        fix = "read it by a `terraform_output` key with `root`"
    elif item.kind == TERRAFORM_OUTPUT:
        what, fix = f"the state of {owner} is not known, and {names} may read it", "give the root its `state`"
    else:
        own, other = ("reads", "make") if is_read else ("makes", "read")
        what = f"{owner} {own} {item.kind} {item.shown}, whose name is not all known, and {names} may {other} it"
    verdict = "the order assumes an edge" if is_followed else "the order may be wrong"
    return Problem(at=item.at, message=f"{verdict}: {what}", fix=fix)


def _located(scope: Scope, owner: Consumer, item: Item) -> _Located:
    name, region, account = item.name, item.region, item.account
    parts = name.split(":")
    is_arn = item.kind in (SSM, SECRET) and parts[0] == "arn" and len(parts) > 5
    if is_arn:
        region, account = parts[3], parts[4]
    if item.kind == SECRET:
        names = secret_names(name)
    elif item.kind in (SSM, SSM_PATH):
        names = {bare_parameter_name(name).partition(":")[0]}  # without a version or a label
    else:
        names = {name}
    own = scope.account().replace(HOLE, ACCOUNT)
    return _Located(owner, item, frozenset(names), region or scope.target.region, account or own)


def _whole_names(located: _Located) -> Names:
    """A path has none: it matches other names than its own."""
    is_open = located.item.takes is not None or any(HOLE in name or ACCOUNT in name for name in located.names)
    return None if is_open else located.names


def _may_meet(read: _Located, made: _Located) -> bool:
    """Whether both may be in one region and account."""
    if read.item.kind in (TERRAFORM_OUTPUT, DEPENDENCY):
        return True
    is_other_region = read.region != made.region and HOLE not in read.region + made.region
    are_known = all(_ACCOUNT_ID.fullmatch(each.account) for each in (read, made))
    return not is_other_region and not (are_known and read.account != made.account)


def _doubts(read: _Located, made: _Located) -> list[str]:
    place = ["whether both are in one region and account"] * (
        (read.region, read.account) != (made.region, made.account)
    )
    return [*filter(None, (read.item.condition, made.item.condition)), *place]


def _is_same(read: _Located, made: _Located) -> bool:
    if read.item.takes is None:
        return any(HOLE not in name for name in read.names & made.names)
    return any(HOLE not in name and read.item.takes(f"/{name}") for name in _under(read, made))


def _under(path: _Located, made: _Located) -> Iterator[str]:
    prefixes = tuple(f"{name.rstrip('/')}/".lstrip("/") for name in path.names)
    return (name for name in made.names if name.startswith(prefixes))


def _may_be_same(read: _Located, made: _Located) -> bool:
    if read.item.takes is None:
        return any(_may_overlap(one, other) for one in read.names for other in made.names)
    below = (f"{name.rstrip('/')}/{HOLE}".lstrip("/") for name in read.names)
    is_settled = read.is_exact and made.is_exact
    return not is_settled and any(_may_overlap(one, other) for one in below for other in made.names)


def _may_overlap(one: str, other: str) -> bool:
    """Whether one text fits both, with anything in the place of each HOLE. The first slash of a name is optional."""
    one, other = (name.replace(ACCOUNT, HOLE) for name in (one, other))
    if HOLE not in one or HOLE not in other:
        pattern, text = (one, other) if HOLE in one else (other, one)
        return HOLE in pattern and (may_stand_for(pattern, text) or may_stand_for(pattern, f"/{text}"))
    starts = sorted((name.partition(HOLE)[0] for name in (one, other)), key=len)
    ends = sorted((name.rpartition(HOLE)[2] for name in (one, other)), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])
