"""`uses`: who reads each value of each target, from the repository alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bridge.estate.estate import Codebase, read_estate
from bridge.estate.keys import TargetKeys
from bridge.estate.uses import TargetUses, ValueUses, uses_in
from bridge.locking.request import UpdatePatterns
from bridge.manifest import Manifest, Target
from bridge.manifest.names import matches, may_match_child
from bridge.model.problems import BridgeError, Position, Problem, raise_any, suggest
from bridge.run.session import Session
from bridge.run.settings import is_frozen_by_environment
from bridge.run.targets import for_each_target


def find_uses(session: Session, targets: Sequence[Target], patterns: Sequence[str]) -> list[TargetUses]:
    """No `patterns` select every value."""
    matched: set[str] = set()
    names: set[str] = set()
    # The session is frozen in any case, so that it asks nothing of AWS.
    codebase = Codebase(
        manifest=session.manifest, templates=session.templates, command="uses", is_frozen=is_frozen_by_environment()
    )

    def one(target: Target) -> TargetUses:
        estate = read_estate(codebase, target, session.lock)
        found = uses_in(estate)
        values, warnings = found.values, found.warnings
        names.update(value.key or (value.address.name if value.address else "") for value in values)
        if patterns:
            hits = {pattern: list(filter(_matcher(estate.keys, pattern), values)) for pattern in patterns}
            matched.update(pattern for pattern, its in hits.items() if its)
            chosen = {id(value) for its in hits.values() for value in its}
            values = [value for value in values if id(value) in chosen]
        if patterns and values:
            warnings = [problem for value in values for problem in value.doubts]
        warnings = [*warnings, *_unlisted_paths(estate.keys, values), *found.unread]
        return replace(found, values=values, warnings=list(dict.fromkeys(warnings)))

    found = for_each_target(session, targets, one)
    at = Position(session.manifest.path)
    if unmatched := [pattern for pattern in patterns if pattern not in matched]:
        problems = [
            Problem(at=at, message=f"no key or source matches {pattern}", fix=suggest(pattern, names))
            for pattern in unmatched
        ]
        # What could not be read may be where the name is.
        raise_any([*problems, *(warning for uses in found for warning in uses.warnings)])
    return found


def preview_targets(manifest: Manifest, regions: Sequence[str]) -> list[Target]:
    """The targets of one preview for each glob, which stands for all that it may have."""
    envs = (name for glob in manifest.names.globs for name in manifest.names.samples(glob)[:1])
    return [target for target in manifest.targets_of(envs) if not regions or target.region in regions]


def _unlisted_paths(keys: TargetKeys, values: Sequence[ValueUses]) -> Iterator[Problem]:
    for path in (value.key for value in values if value.key and value.key in keys.unlisted):
        message = (
            f"no lock of {keys.scope.target} lists the parameters under {path}, so their uses are given as its own"
        )
        yield Problem(at=keys.scope.keys[path].at, message=message, fix=f"run `{keys.resolver.fixes.lock_command}`")


def _matcher(keys: TargetKeys, pattern: str) -> Callable[[ValueUses], bool]:
    by_source = None
    with suppress(BridgeError):  # a key whose source cannot be worked out still matches by its name
        by_source = UpdatePatterns(keys.scope, [pattern])

    def is_match(value: ValueUses) -> bool:
        if value.key and matches(value.key, pattern):
            return True
        if value.key in keys.unlisted and value.key and value.address:
            is_named = may_match_child(value.key, pattern) and not pattern.startswith(("*", "?", "["))
            if is_named or pattern.startswith(value.address.name.rstrip("/") + "/"):
                return True
        return bool(by_source and value.address and by_source.matched_by(value.address))

    return is_match
