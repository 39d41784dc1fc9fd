"""Compare two estates that differ only in their locks: which stacks and roots take other values now."""

from collections.abc import Mapping

from bridge.estate.deployment import Deployment, unread_warning
from bridge.estate.estate import Estate
from bridge.lock import Lock
from bridge.manifest.names import matches
from bridge.manifest.specs import spec_of
from bridge.model.consumer import Consumer
from bridge.model.problems import Position, Problem
from bridge.resolve.usage import Usage


def unchanged_between(old: Estate, new: Estate, lock_command: str) -> tuple[list[Consumer], list[Problem]]:
    """The stacks and roots that are known to take the same values, and a warning for each that may not."""
    unchanged, warnings = [], []
    for deployment in new.deployments:
        consumer = deployment.consumer
        before, now = old.usage_of(old.deployment(consumer)), new.usage_of(deployment)
        if _taken(before) != _taken(now) or (consumer.kind == "root" and _lost_a_key(deployment, old, new)):
            continue
        if _follows_another_target(now, new.lock):
            continue
        # A part that may ask for any key is in the usage already.
        may_read_more = consumer.kind == "root" and old.lock != new.lock
        unread = [part for part in deployment.unread if may_read_more and not part.may_read_keys]
        if now.problems:
            message = f"the lock lacks values of {consumer}, so --since keeps it"
            at = Position(new.scope.manifest.lock_path(new.target))
            warnings.append(Problem(at=at, message=message, fix=f"run `{lock_command}`"))
        warnings += (unread_warning(part, f"--since keeps {consumer}") for part in unread)
        if not (now.problems or unread):
            unchanged.append(consumer)
    return unchanged, warnings


def _taken(usage: Usage) -> Mapping[object, object]:
    """A path's list is left out, since each parameter that is read under it has an entry of its own."""
    return {
        address: (
            entry.version,
            entry.modified,
            entry.arn,
            entry.stamped,
            address in usage.read_with_value and (entry.value, entry.base64),
        )
        for address, entry in usage.entries.items()
        if not address.is_path
    } | {key: address for key, address in usage.keys.items() if not address.is_path}


def _follows_another_target(usage: Usage, lock: Lock | None) -> bool:
    """Nothing in this target's locks shows that the other's deploy changes the value."""
    return lock is not None and any(
        lock.follows(address) and lock.publishers[address].elsewhere for address in usage.entries
    )


def _lost_a_key(root: Deployment, old: Estate, new: Estate) -> bool:
    """A key that has left the manifest is not read against either lock, but the root did get it."""
    before, now = (estate.lock.keys if estate.lock else {} for estate in (old, new))
    return any(
        not spec_of(address).is_output if patterns is None else any(matches(name, pattern) for pattern in patterns)
        for name, address in before.items()
        if name not in now
        for patterns in new.key_patterns(root)
    )
