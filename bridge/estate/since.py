"""Which deployments take other values from today's lock than from an earlier one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from bridge.estate.consumers import Consumer
from bridge.estate.root_queries import RootQueries, root_usage
from bridge.estate.stacks import build_offline
from bridge.lock import Lock
from bridge.manifest.key_names import matches
from bridge.manifest.scope import Scope
from bridge.manifest.specs import spec_of
from bridge.model.problems import Position, Problem
from bridge.resolve import Unresolved, Values
from bridge.resolve.frozen import FrozenResolver
from bridge.resolve.values import Usage
from bridge.run.session import Session


def changed_between(
    session: Session,
    scope: Scope,
    deployments: Sequence[Consumer],
    queries: Mapping[str, RootQueries],
    old: Lock,
    new: Lock,
) -> tuple[list[Consumer], list[Problem]]:
    """Today's templates, code and manifest are read against each lock."""
    changed, warnings = [], []
    for each in deployments:
        asked = queries[each.key] if each.kind == "root" else None
        before, now = (_usage(session, scope, each.key, asked, lock) for lock in (old, new))
        if _taken(before) != _taken(now) or (asked and _lost_a_key(scope, each.key, asked, old, new)):
            changed.append(each)
            continue
        unread = asked.unread if asked and old != new else []
        if now.problems or unread:
            changed.append(each)
        if now.problems:
            message = f"the lock lacks values of {each}, so --since keeps it"
            fix = f"run `{session.fixes(scope).lock_command}`"
            warnings.append(Problem(at=Position(scope.manifest.lock_path(scope.target)), message=message, fix=fix))
        for part in unread:
            warnings.append(Problem(at=part.at, message=f"{part.message} is not read, so --since keeps {each}"))
    return changed, warnings


def _usage(session: Session, scope: Scope, key: str, queries: RootQueries | None, lock: Lock) -> Usage:
    """A stack has no `queries`."""
    resolver = FrozenResolver(scope, session.secrecy, lock)
    if queries:
        return root_usage(session, resolver, key, queries)
    values = Values(resolver)
    with suppress(Unresolved):
        build_offline(values, key, session.templates, session.settings.overrides)
    return values.usage


def _taken(usage: Usage) -> Mapping[object, object]:
    """A path's list is left out, since each parameter that is read under it has an entry of its own."""
    return {
        address: (entry.version, entry.modified, entry.arn, address in usage.valued and (entry.value, entry.base64))
        for address, entry in usage.entries.items()
        if not address.is_path
    } | {key: address for key, address in usage.keys.items() if not address.is_path}


def _lost_a_key(scope: Scope, key: str, queries: RootQueries, old: Lock, new: Lock) -> bool:
    """A key that has left the manifest is not read against either lock, but the root did get it."""
    lists = [scope.root(key).keys, *(each.patterns for each in queries.keys), *(["*"] for _ in queries.unknown)]
    return any(
        not spec_of(address).is_output if patterns is None else any(matches(name, each) for each in patterns)
        for name, address in old.keys.items()
        if name not in new.keys
        for patterns in lists
    )
