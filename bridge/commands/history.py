"""Run `history`: list a value's versions in each target."""

from collections.abc import Sequence

from bridge.locking.history import SourceHistory, target_history
from bridge.locking.request import unmatched_pattern
from bridge.locking.sides import every_lock
from bridge.manifest import Target
from bridge.model.problems import BridgeError, Problem
from bridge.run.session import Session
from bridge.run.targets import for_each_target


def histories(session: Session, targets: Sequence[Target], pattern: str) -> tuple[list[SourceHistory], list[Problem]]:
    """The problems are warnings."""
    locks = every_lock(session)
    found = for_each_target(
        session, targets, lambda each: target_history(session, each, pattern, locks), calls_aws=True
    )
    if not (sources := [source for each in found for source in each.sources]):
        read = {target: each.lock for target, each in zip(targets, found, strict=True)}
        raise BridgeError(unmatched_pattern(session.manifest, read, pattern))
    return sources, [warning for each in found for warning in each.warnings]
