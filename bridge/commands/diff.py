"""Run `diff`: compare two targets' locks, or each lock with itself at a git revision."""

from collections.abc import Sequence

from bridge.estate.estate import Codebase
from bridge.locking.diff.side_by_side import LockPair, compare_sides
from bridge.locking.diff.since import LockSince, lock_since
from bridge.locking.revisions import lock_at
from bridge.locking.sides import every_lock, required_lock, side_of
from bridge.manifest import Target
from bridge.model.problems import Problem, error
from bridge.run.session import Session
from bridge.run.targets import for_each_target


def compare_targets(
    session: Session, targets: Sequence[Target], *, shows_values: bool
) -> tuple[list[LockPair], list[Problem]]:
    """`targets` are those of two environments, or two of one. The problems are warnings."""
    pairs = _target_pairs(targets)
    paired = list(dict.fromkeys(target for pair in pairs for target in pair))
    locks = for_each_target(session, paired, lambda target: required_lock(session, target))
    sides = {target: side_of(session, target, lock) for target, lock in zip(paired, locks, strict=True)}
    others = list(every_lock(session).values())
    warnings = [
        Problem(message=f"{target} is left out: the other environment is not in its region", fix="choose with --region")
        for target in targets
        if target not in paired
    ]
    found = [
        compare_sides(session, sides[left], sides[right], others, shows_values=shows_values) for left, right in pairs
    ]
    return found, [*warnings, *(warning for pair in found for warning in pair.warnings)]


def compare_with_revision(
    session: Session, targets: Sequence[Target], revision: str, *, is_all: bool, shows_values: bool
) -> list[LockSince]:
    """With `is_all`, a live environment that has no lock, and had none, is passed over."""
    manifest, others = session.manifest, list(every_lock(session).values())
    codebase = Codebase(manifest=manifest, templates=session.templates, command="diff")

    def compare(target: Target) -> LockSince | None:
        old = lock_at(manifest, target, revision)
        is_live = not (manifest.environments[target.env].spec.locked or old or manifest.lock_path(target).exists())
        if is_all and is_live:
            return None
        return lock_since(
            session, codebase, target, old, required_lock(session, target), others, shows_values=shows_values
        )

    if not (found := [since for since in for_each_target(session, targets, compare, calls_aws=shows_values) if since]):
        raise error("no environment has a lock to compare", fix="make one with `parambridge lock`")
    return found


def _target_pairs(targets: Sequence[Target]) -> list[tuple[Target, Target]]:
    """Each target goes with the other environment's in the same region, or else with its only one."""
    left = [target for target in targets if target.env == targets[0].env]
    if not (right := targets[len(left) :]):
        return [(left[0], left[1])]
    pairs = [(a, b) for a in left for b in right if a.region == b.region or 1 in (len(left), len(right))]
    if not pairs:
        message = f"{left[0].env} and {right[0].env} share no region, and each has several"
        raise error(message, fix=f"choose one of each, as in --region {left[0].region} --region {right[0].region}")
    return pairs
