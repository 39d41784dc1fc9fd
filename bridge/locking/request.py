"""What a `lock` or an `update` is asked to do: in which targets, and to which entries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bridge.estate.consumers import Chosen
from bridge.lock import Lock
from bridge.manifest import Manifest, Target
from bridge.manifest.names import child_key, is_glob, matches
from bridge.manifest.scope import Scope
from bridge.model.address import Address
from bridge.model.problems import Position, Problem, error, raise_any, suggest
from bridge.model.source_matching import is_named_by


@dataclass(frozen=True, kw_only=True, slots=True)
class LockRequest:
    chosen: Chosen = field(default_factory=Chosen)
    update: bool = False
    patterns: Sequence[str] = ()  # what `update` moves; none means all
    to_version: str | None = None
    from_env: str | None = None  # take what this environment's lock holds
    is_for_all: bool = False  # the targets come from --all
    hold: bool = False
    shows_values: bool = False  # of templates' pins too
    overrides: Mapping[str, str] = field(default_factory=dict)
    is_check: bool = False  # `lock --check`, which needs no credentials if the lock lacks nothing
    prune: bool = False  # drop every entry that this run does not use, even one that is held or came from --set

    @property
    def is_whole(self) -> bool:
        """Only a run that reads every consumer, as a plain deploy would, can tell what the lock no longer needs."""
        return self.chosen.is_all and (self.prune or not self.overrides)

    @property
    def holds_in_place(self) -> bool:
        """Whether it holds what the lock has now."""
        return self.hold and not self.to_version


class UpdatePatterns:
    """A pattern is a key or a source's name, or a glob of either. A path takes its parameters with it."""

    def __init__(self, scope: Scope, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._by_key: dict[Address, set[str]] = {}
        for key, declared in scope.keys.items():
            if declared.spec.has_address and (hits := self._matching(key)):
                self._by_key.setdefault(scope.address(key), set()).update(hits)
        self._paths = (
            {key: address for key, address in scope.addresses().items() if address.is_path} if patterns else {}
        )

    def matched_by(self, address: Address) -> set[str]:
        hits = self._direct(address)
        for key, path in self._paths.items():
            if address.is_under(path):
                hits |= self._direct(path) | self._matching(child_key(key, path.name, address.name))
        return hits

    def names_exactly(self, address: Address) -> bool:
        """Whether a pattern is its own key or name: no glob, and not the key of a path above it."""
        hits = self._direct(address)
        for key, path in self._paths.items():
            hits |= self._matching(child_key(key, path.name, address.name)) if address.is_under(path) else set()
        return any(not is_glob(hit) or hit == str(address) for hit in hits)

    def _matching(self, key: str) -> set[str]:
        return {pattern for pattern in self._patterns if matches(key, pattern)}

    def _direct(self, address: Address) -> set[str]:
        by_name = {pattern for pattern in self._patterns if is_named_by(address, pattern) or pattern == str(address)}
        return by_name | self._by_key.get(address, set())


def targets_to_lock(manifest: Manifest, targets: Sequence[Target], request: LockRequest) -> Sequence[Target]:
    if request.from_env:
        targets = _promoted_to(manifest, targets, request)
    elif request.holds_in_place:
        targets = _held_in(manifest, targets, request)
    return request.chosen.narrow(manifest, targets)


def check_to_version(manifest: Manifest, targets: Sequence[Target], request: LockRequest) -> None:
    if not request.to_version:
        return
    if len(request.patterns) != 1 or is_glob(request.patterns[0]) or len(targets) != 1:
        fix = "name one KEY, one --env and one --region: version numbers differ from region to region"
        raise error("--to moves one value in one target", fix=fix)
    _refuse_live(manifest, targets, "--to")


def _promoted_to(manifest: Manifest, targets: Sequence[Target], request: LockRequest) -> Sequence[Target]:
    """--all leaves out a live target, unless it has a lock for its runs with --frozen."""
    others = [target for target in targets if target.env != request.from_env]
    with_locks = [
        target
        for target in others
        if manifest.environments[target.env].spec.locked or manifest.lock_path(target).exists()
    ]
    if request.is_for_all and with_locks:
        return with_locks
    _refuse_live(manifest, others, "--from")
    return others or targets


def _held_in(manifest: Manifest, targets: Sequence[Target], request: LockRequest) -> Sequence[Target]:
    """--all leaves out the live targets."""
    if not request.patterns or any(map(is_glob, request.patterns)):
        raise error("--hold holds only the values that are named exactly", fix="give each KEY, with no glob")
    locked = [target for target in targets if manifest.environments[target.env].spec.locked]
    if request.is_for_all and locked:
        return locked
    _refuse_live(manifest, targets, "--hold")
    return targets


def _refuse_live(manifest: Manifest, targets: Sequence[Target], flag: str) -> None:
    raise_any(
        Problem(
            at=environment.at,
            message=f"{flag} would have no effect: {env} is not locked, so its runs read the latest from AWS",
            fix=f"give {environment.name} `locked: true`, or write the value that you want to AWS",
        )
        for env in dict.fromkeys(target.env for target in targets)
        if not (environment := manifest.environments[env]).spec.locked
    )


def unmatched_pattern(manifest: Manifest, locks: Mapping[Target, Lock], pattern: str) -> Problem:
    """Why `update PATTERN` names nothing in these next locks."""
    declared = [entry for target in locks for entry in manifest.keys[target.env].values()]
    for entry in declared:
        if matches(entry.name, pattern):
            if not entry.spec.has_address:
                return Problem(
                    at=entry.at,
                    message=f"{entry.name} is a `value:`, which is not locked",
                    fix="edit its value in the manifest",
                )
            message = f"the chosen stacks and roots do not use {entry.name}"
            return Problem(at=entry.at, message=message, fix="leave out --stack and --root")
    if any(pattern in (address.name, str(address)) for lock in locks.values() for address in lock.entries):
        message = f"{pattern} is locked, but this run does not use it"
        return Problem(message=message, fix="pass the --set that names it, or leave out --stack and --root")
    names = {entry.name for entry in declared}
    names.update(name for lock in locks.values() for name in (*lock.keys, *(address.name for address in lock.entries)))
    return Problem(
        at=Position(manifest.path), message=f"no key or source matches {pattern}", fix=suggest(pattern, names)
    )
