"""Which key a source's name belongs to: a parameter under an `ssm_path`, or a secret that a template names."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from bridge.manifest.model import Declared
from bridge.manifest.names import child_key
from bridge.manifest.scope import Scope
from bridge.manifest.specs import Spec
from bridge.model.address import Address, fold
from bridge.model.problems import Problem, raise_any
from bridge.model.source_matching import ARN_SUFFIX_SIZE


class PathKey(NamedTuple):
    """The key of one parameter under an `ssm_path`."""

    key: str
    address: Address
    path: Declared[Spec]


def child_keys(scope: Scope, path: Declared[Spec], names: Iterable[str]) -> dict[str, PathKey]:
    """The keys of the parameters `names`, by folded key."""
    address = scope.address(path.name)
    found: dict[str, PathKey] = {}
    problems = []
    for name in names:
        child = PathKey(key=child_key(path.name, address.name, name), address=address.child(name), path=path)
        if declared := scope.by_folded.get(fold(child.key)):
            problems.append(key_collision(child, f"the key {declared} on line {scope.keys[declared].at.line}"))
        elif (first := found.setdefault(fold(child.key), child)) is not child:
            problems.append(key_collision(child, first.address.name))
    raise_any(problems)
    return found


def key_collision(child: PathKey, rival: str) -> Problem:
    return Problem(
        at=child.path.at,
        message=f"{child.address.name} would be the key {child.key}, and so is {rival}",
        fix="rename one of them, or name the parameters one by one",
    )


def is_same_secret(secret_id: str, arn: str, *, region: str, account: Callable[[], str]) -> bool:
    """Whether a template's id names the secret with this full ARN. A bare name is in the stack's region and account."""
    if secret_id.startswith("arn:"):
        return secret_id in (arn, arn[:-ARN_SUFFIX_SIZE])
    parts = arn.split(":", 6)
    return (parts[3], parts[6][:-ARN_SUFFIX_SIZE]) == (region, secret_id) and parts[4] == account()
