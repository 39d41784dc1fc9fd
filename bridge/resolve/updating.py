"""Resolve for the next lock: from the present one, and from AWS for what is new or is to move."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace

from bridge.lock import Lock, Version
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import spec_of
from bridge.model.address import BY_PREFIX, Address, Entry
from bridge.model.problems import shown
from bridge.resolve.fixes import Fixes
from bridge.resolve.resolver import NO_PUBLISHERS, LiveResolver, PublisherFinder, Script
from bridge.sources.protocol import Answer, ReadFailure, TargetFetcher

PREVIOUS = "previous"
_SHOWN = re.compile(r"[vV][0-9]+")


def _never(address: Address) -> bool:
    return False


class UpdatingResolver(LiveResolver):
    """Answers from the present lock for what stays, and from AWS for what is new or is to move."""

    lock: Lock

    def __init__(
        self,
        scope: Scope,
        secrecy: Secrecy,
        source: TargetFetcher,
        lock: Lock,
        fixes: Fixes | None = None,
        *,
        moves: Callable[[Address], bool] = _never,
        to_version: str | None = None,
        promoted: Mapping[Address, Entry] | None = None,
        publishers: PublisherFinder = NO_PUBLISHERS,
    ) -> None:
        """The addresses that `moves` accepts go to their `promoted` entry, to `to_version`, or else to the latest."""
        super().__init__(scope, secrecy, source, fixes, publishers=publishers)
        self.lock, self._moves, self._to_version = lock, moves, to_version
        self._promoted = promoted or {}
        moving = {address: record for address, record in lock.previous.items() if moves(address)} if to_version else {}
        undone = (
            record for address, record in moving.items() if self._wanted(address) in (PREVIOUS, record.version.version)
        )
        self._dropped = {address: version for record in undone for address, version in record.dropped.items()}

    def is_from_lock(self, address: Address) -> bool:
        return address in self.lock.entries and not self._moves(address)

    def find(self, address: Address, *, with_value: bool) -> Answer:
        locked = self.lock.entries.get(address)
        if self._moves(address):
            answer = self._promoted.get(address) or self._next(address, locked)
            # A secret's version id never names another value, whatever time is reported with it.
            if locked and locked.type == "Secret" and isinstance(answer, Entry) and answer.version == locked.version:
                return replace(answer, modified=locked.modified)
            return answer
        if locked and self.lock_entry_is_enough(address, locked, with_value=with_value):
            return locked
        if not locked and address in self._dropped:
            fix = "write the old value to AWS again, and run `update` with no --to; this source then takes its latest"
            return self._recorded(address, self._dropped[address], fix)
        return self._same_version(address, locked) if locked and address.is_parameter else self.fetched(address)

    def user_data(self, script: Script, build: Callable[[], Entry]) -> Answer:
        """The lock's entry stays while it fits, since another machine's zlib may give other bytes."""
        from bridge.userdata.compose import fits_input

        address, digest, _ = script
        if self._to_version and self._moves(address):
            fix = "give --to the key of the value in the script, or undo the script's edit and run `lock`"
            return ReadFailure(message=f"the user data {address.name} has no versions to choose from", fix=fix)
        locked = self.lock.entries.get(address)
        if locked and locked.input == digest and locked.value is not None and fits_input(address, locked):
            return locked
        return super().user_data(script, build)

    def _wanted(self, address: Address) -> str | None:
        """What --to gives, without the v that reports put before a number."""
        version = self._to_version
        return version[1:] if version and not address.is_in_secrets_manager and _SHOWN.fullmatch(version) else version

    def _next(self, address: Address, locked: Entry | None) -> Answer:
        if (version := self._wanted(address)) is None:
            return self.fetched(address)
        if not spec_of(address).has_versions:
            return ReadFailure(message=f"{address} has no versions to choose from", fix="leave out --to")
        if address.get("version"):
            return ReadFailure(message=f"the manifest fixes the version of {address.name}", fix="change it there")
        if address.is_parameter and version != PREVIOUS and not re.fullmatch(r"[1-9][0-9]*", version):
            fix = "give --to a number from 1, or `previous`; for the latest version, leave out --to"
            return ReadFailure(message=f"{version!r} cannot be a version of {address.name}", fix=fix)
        answer = self._previous(address, locked) if version == PREVIOUS else self._chosen(address, version)
        if isinstance(answer, ReadFailure):
            return replace(answer, is_absent=False)
        if version != PREVIOUS and not _is_named_by(answer, version):
            return ReadFailure(message=f"{address.name} has no version {version}", fix="choose a version that exists")
        if answer.type == "Secret" and not self.is_pinned(address, answer):
            return ReadFailure(message=f"the secret {address.name} is not pinned", fix="give its entry `pin: true`")
        return answer

    def _chosen(self, address: Address, version: str) -> Answer:
        exact = address.at_version(version)
        return self.fetched(exact.changed(**BY_PREFIX) if address.is_in_secrets_manager else exact)

    def _previous(self, address: Address, locked: Entry | None) -> Answer:
        """Return the entry for `--to previous`.

        Only the lock's own record counts: the version before the locked one in AWS may never have been deployed.
        """
        if (previous := self.lock.previous.get(address)) is None:
            message = f"the lock has no record of an earlier version of {address.name}"
            if locked and address in self.lock.held:
                message += f", which is already held at version {locked.version}"
            path = shlex.quote(shown(self.scope.manifest.lock_path(self.scope.target)))
            return ReadFailure(
                message=message, fix=f"give --to a version; `git log -p {path}` shows those that it has had"
            )
        return self._recorded(address, previous.version, "give --to a version, or write the old value to AWS again")

    def _recorded(self, address: Address, recorded: Version, fix: str) -> Answer:
        answer = self.fetched(address.at_version(recorded.version))
        if isinstance(answer, ReadFailure):
            return answer if answer.is_about_target else ReadFailure(message=answer.message, fix=fix)
        if address.is_parameter and answer.modified != recorded.modified:
            message = f"{address.name} was deleted and created again, so version {recorded.version} is another value"
            return ReadFailure(message=message, fix=fix)
        return answer

    def _same_version(self, address: Address, locked: Entry) -> Answer:
        """The value of a version that was locked as a pin alone."""
        answer = self.fetched(address.at_version(locked.version or ""))
        fix = self.fixes.update(address.name)
        if isinstance(answer, ReadFailure):
            return answer if answer.is_about_target else ReadFailure(message=answer.message, fix=fix)
        if answer.modified != locked.modified:
            return ReadFailure(message=f"{address.name} was deleted and created again since it was locked", fix=fix)
        return answer


def _is_named_by(entry: Entry, version: str) -> bool:
    return (entry.version or "").startswith(version) if entry.type == "Secret" else entry.version == version
