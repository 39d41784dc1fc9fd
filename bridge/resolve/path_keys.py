"""The keys that an `ssm_path` stands for."""

from collections.abc import Iterable
from dataclasses import dataclass

from bridge.manifest.model import Declared
from bridge.manifest.names import child_key
from bridge.manifest.scope import Scope
from bridge.manifest.specs import Spec
from bridge.model.address import Address, fold
from bridge.model.problems import Problem, raise_any


@dataclass(frozen=True, kw_only=True, slots=True)
class PathKey:
    key: str
    address: Address
    path: Declared[Spec]


def children(scope: Scope, path: Declared[Spec], names: Iterable[str]) -> dict[str, PathKey]:
    """The keys of the parameters `names`, by folded key."""
    address = scope.address(path.name)
    found: dict[str, PathKey] = {}
    problems = []
    for name in names:
        child = PathKey(key=child_key(path.name, address.name, name), address=address.child(name), path=path)
        if declared := scope.by_folded.get(fold(child.key)):
            problems.append(collision(child, f"the key {declared} on line {scope.keys[declared].at.line}"))
        elif (first := found.setdefault(fold(child.key), child)) is not child:
            problems.append(collision(child, first.address.name))
    raise_any(problems)
    return found


def collision(child: PathKey, rival: str) -> Problem:
    return Problem(
        at=child.path.at,
        message=f"{child.address.name} would be the key {child.key}, and so is {rival}",
        fix="rename one of them, or name the parameters one by one",
    )
