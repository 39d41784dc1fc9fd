"""Which key a source's name belongs to: a parameter under an `ssm_path`, or a secret that a template names."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bridge.manifest.model import Declared
from bridge.manifest.names import child_key
from bridge.manifest.scope import Scope
from bridge.manifest.specs import Spec
from bridge.model.address import Address, fold
from bridge.model.problems import Problem, raise_any

_SUFFIX = len("-AbCdEf")  # what AWS adds to a name in an ARN


@dataclass(frozen=True, kw_only=True, slots=True)
class PathKey:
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


def may_be_same_secret(secret_id: str, entry: Address) -> bool:
    """Whether the names alone allow the two to be one secret. This rules out most secrets without a call."""
    return bool(secret_names(secret_id) & secret_names(entry.name))


def is_same_secret(secret_id: str, arn: str, *, region: str, account: Callable[[], str]) -> bool:
    """Whether a template's id names the secret with this full ARN. A bare name is in the stack's region and account."""
    if secret_id.startswith("arn:"):
        return secret_id in (arn, arn[:-_SUFFIX])
    parts = arn.split(":", 6)
    return (parts[3], parts[6][:-_SUFFIX]) == (region, secret_id) and parts[4] == account()


def secret_names(secret_id: str) -> set[str]:
    """The names that the secret may have. An ARN may or may not end in the suffix that AWS adds."""
    if not secret_id.startswith("arn:"):
        return {secret_id}
    resource = secret_id.split(":", 6)[-1]
    return {resource, resource[:-_SUFFIX]} if resource[-_SUFFIX:].startswith("-") else {resource}
