"""Which entries are held after a run, and where a hold would not do what it promises."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from bridge.lock import Lock
from bridge.locking.moves import Moves, has_other_value, has_other_version
from bridge.locking.reading import Outcomes, built_stacks, combined, fetch_or_stop, where_read
from bridge.locking.request import LockRequest
from bridge.model.address import Address, Entry
from bridge.model.problems import Problem, raise_any
from bridge.resolve.resolver import Resolver
from bridge.sources.protocol import ReadFailure, TargetFetcher


class Holds:
    """A hold ends only when an `update` names it, or when `--prune` drops its unused entry."""

    def __init__(
        self, request: LockRequest, resolver: Resolver, moves: Moves, before: Lock, outcomes: Outcomes
    ) -> None:
        self._request, self._resolver, self._moves, self._before = request, resolver, moves, before
        self._outcomes, self._used = outcomes, combined(outcomes).entries

    def refusals(self, source: TargetFetcher) -> Iterator[Problem]:
        """Why `--hold` cannot hold what the lock has: no deploy could be given it."""
        exact = {}
        for address in sorted(filter(self._moves.holds_in_place, self._used)):
            entry, publisher = self._used[address], self._resolver.publisher(address)
            if address.is_path or address.is_user_data:
                parts = "its parameters" if address.is_path else "the values in its script"
                yield self._problem(address, "cannot be held as a whole", f"name the keys of {parts}")
            elif entry.is_absent and publisher:
                fix = f"deploy {publisher}, and run `{self._update(address)}` first"
                yield self._problem(address, "cannot be held: the lock has not seen a value of it yet", fix)
            elif entry.type == "Secret" and not entry.version:
                yield self._problem(address, "cannot be held: it is not pinned", "give its key `pin: true`")
            elif entry.version:
                exact[address] = entry
        for address, fault in _gone(source, exact).items():
            command = self._update(address)
            fix = f"to hold another version, run `{command} --to VERSION --hold`; to take the latest, run `{command}`"
            message = f"cannot be held at version {exact[address].version}, which is gone: {fault.message}"
            yield self._problem(address, message, fix)

    def lost_versions(self, source: TargetFetcher) -> Iterator[Problem]:
        """An `update` passes over what is held, and must not call that up to date if AWS no longer has it."""
        paths = [address for address in self._used if address.is_path]
        held = {
            address: self._before.entries[address]
            for address in sorted(self._before.held)
            if self._moves.is_covered(address) and not self._moves.is_asked_for(address)
            if address in self._used or any(map(address.is_under, paths))
            if self._before.entries[address].version
        }
        for address, fault in _gone(source, held).items():
            command = self._update(address)
            fix = f"to hold another version, run `{command} --to VERSION --hold`; to end the hold, run `{command}`"
            # Only an update of its path takes a deleted parameter out of the path's list.
            if fault.is_absent and (above := list(filter(address.is_under, paths))):
                fix = f"to end the hold, run `{self._update(address, *above)}`"
            message = f"is held at version {held[address].version}, which is gone: {fault.message}"
            yield self._problem(address, message, fix)

    def step_back_warnings(self, source: TargetFetcher) -> Iterator[Problem]:
        """The last value seen may be older than what deploys have had."""
        followed = [address for address in sorted(self._used) if self._before.follows(address)]
        now = fetch_or_stop(source, held := list(filter(self._moves.holds_in_place, followed)))
        for address in held:
            if isinstance(present := now[address], Entry) and has_other_value(
                address, self._before.entries[address], present
            ):
                fault = f"is held at the last value seen, and {self._before.publishers[address]} has since set another"
                command = self._update(address)
                yield self._problem(address, fault, f"to hold that one, run `{command} && {command} --hold`")

    def applied(self, after: Lock, *, is_whole: bool) -> Lock:
        """The next lock with its holds. Only a run that `is_whole` knows which entries nothing uses."""
        before, request = self._before, self._request
        unused = before.held - self._used.keys() if is_whole else set[Address]()
        switched = {after.keys[key]: old for key, old in before.switched(after.keys).items() if old in before.held}
        renamed = {new: old for new, old in self._renamed(after, unused) if new not in switched}
        # Each entry that has a hold, or takes one over, with the entry that had it.
        inherited = {address: address for address in before.held & after.entries.keys()} | renamed | switched
        named = set(filter(self._is_named, self._used))
        raise_any(self._bypassed(after, {new: old for new, old in renamed.items() if new not in named}))
        raise_any(self._unpinned(after, {new: old for new, old in inherited.items() if new not in named}, unused))
        held = inherited.keys() - named | {
            address for address in named if self._is_held_anew(address, after.entries[address])
        }
        ended = {*switched.values(), *renamed.values(), *filter(self.is_released, unused)}
        kept = set() if request.prune else unused - ended - after.entries.keys()
        entries = {**{address: _as_unused(address, before.entries[address]) for address in kept}, **after.entries}
        return replace(after, entries=entries, held=frozenset(held | kept))

    def is_released(self, unused: Address) -> bool:
        """Whether the run names a held entry that nothing uses, which then leaves the lock."""
        is_plain = not (self._request.to_version or self._request.from_env or self._request.hold)
        return is_plain and self._is_named(unused) and unused not in self._before.by_override

    def _is_named(self, address: Address) -> bool:
        return self._moves.patterns.names_exactly(address) and (self._moves(address) or self._request.holds_in_place)

    def _is_held_anew(self, address: Address, new: Entry) -> bool:
        """The same `--to` a second time must not undo the hold that it set."""
        old, request = self._before.entries.get(address), self._request
        if request.to_version and old and address in self._before.held and not has_other_version(address, old, new):
            return True
        if request.to_version and self._resolver.publisher(address):
            return True  # or it would go on following
        is_locked = self._resolver.scope.environment.spec.locked
        return request.hold or (is_locked and self._moves.is_rolled_back(address, new))

    def _renamed(self, after: Lock, unused: Collection[Address]) -> Iterator[tuple[Address, Address]]:
        """Each new entry that reads a held source under another name, such as its ARN, and the held entry."""
        for new in sorted(after.entries.keys() - self._before.entries.keys()):
            for old in sorted(self._before.held) if after.entries[new].arn and not new.get("version") else ():
                is_alike = all(new.get(selector) == old.get(selector) for selector in ("label", "stage", "version"))
                if after.entries[new].arn == self._before.entries[old].arn and (is_alike or old in unused):
                    yield new, old

    def _bypassed(self, after: Lock, renamed: dict[Address, Address]) -> Iterator[Problem]:
        for new, old in renamed.items():
            if has_other_version(new, held := self._before.entries[old], after.entries[new]):
                command = self._update(new)
                fix = f"to keep the hold, run `{command} --to {held.version} --hold`; to end it, run `{command}`"
                yield self._problem(new, "is held under another name, and would move under this one", fix)

    def _unpinned(self, after: Lock, held: dict[Address, Address], unused: Collection[Address]) -> Iterator[Problem]:
        """A secret with no version, and a reference that floats, would both read the latest."""
        for address in sorted(held):
            if after.entries[address].type == "Secret" and not after.entries[address].version:
                fix = f"give its key `pin: true`; or to end the hold, run `{self._update(address)}`"
                yield self._problem(address, "is held, and would no longer be pinned", fix)
        for built in built_stacks(self._outcomes):
            for skipped in built.skipped if not self._request.prune else ():
                if skipped.floats and (source := skipped.address) and source in unused and not self._is_named(source):
                    yield Problem(
                        at=skipped.at,
                        message=f"{source.name} is held, and would no longer be pinned: {skipped.reason}",
                        fix=f"let it be pinned again; or to end the hold, run `{self._update(source)}`",
                    )

    def _update(self, *addresses: Address) -> str:
        names = shlex.join(address.name for address in addresses)
        return f"parambridge update {names} {self._resolver.fixes.target_flags}"

    def _problem(self, address: Address, fault: str, fix: str) -> Problem:
        at = where_read(self._resolver.scope, self._outcomes, address)
        return Problem(at=at, message=f"{address.name} {fault}", fix=fix)


def _gone(source: TargetFetcher, entries: Mapping[Address, Entry]) -> dict[Address, ReadFailure]:
    """Those whose version AWS no longer has."""
    exact = {address: address.at_version(entry.version or "") for address, entry in entries.items()}
    found, gone = fetch_or_stop(source, set(exact.values())), {}
    for address, entry in entries.items():
        if isinstance(now := found[exact[address]], ReadFailure):
            gone[address] = now
        elif has_other_version(address, entry, now):
            gone[address] = ReadFailure(message="it was deleted and created again")
    return gone


def _as_unused(address: Address, entry: Entry) -> Entry:
    """A parameter's text can be read again at its version, so the lock need not go on showing it."""
    return replace(entry, value=None, withheld=False) if address.is_parameter else entry


def check_new_holds(resolver: Resolver, before: Lock, after: Lock, outcomes: Outcomes) -> Iterator[Problem]:
    """An ECS task reads the latest version when it starts. That is an error where nothing else reads the source."""
    stacks = built_stacks(outcomes)
    tasks = {value.address: value for built in stacks for value in built.startup_values}
    others = {pin.address for built in stacks for pin in built.pins}
    others.update(
        address for consumer, outcome in outcomes.items() if consumer for address in outcome.usage.keys.values()
    )
    unreached = {
        address: Problem(
            at=tasks[address].at,
            message=f"the hold on {address.name} does not reach {tasks[address].task}: "
            "a new task reads the latest version",
            fix=f"write the old value to AWS again, and {resolver.fixes.update(shlex.quote(address.name))}",
        )
        for address in sorted(after.held & tasks.keys())
    }
    moved = {
        address
        for address in unreached.keys() & before.entries.keys()
        if has_other_version(address, before.entries[address], after.entries[address])
    }
    # A query may read a key that no stack or root lists.
    by_root = dict.fromkeys(after.keys.values(), "; if Terraform reads it too, list that root under `terraform`")
    raise_any(
        replace(unreached[address], fix=f"{unreached[address].fix}{by_root.get(address, '')}")
        for address in sorted(moved - others)
    )
    return (problem for address, problem in unreached.items() if address in moved or address not in before.held)
