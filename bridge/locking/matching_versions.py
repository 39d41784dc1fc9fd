"""Find the version of one of our sources that matches what another environment's lock holds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from bridge.lock import Lock
from bridge.locking.counterparts import TargetEntry, have_one_source
from bridge.locking.moves import Moves, age, has_other_value, has_other_version
from bridge.locking.published import PublishedResolver
from bridge.locking.reading import fetch_or_stop
from bridge.manifest import Target
from bridge.manifest.specs import spec_of
from bridge.model.address import ABSENT, Address, Entry
from bridge.resolve.value import text_and_items
from bridge.sources.protocol import Answer, ReadFailure, TargetFetcher


@dataclass(frozen=True, kw_only=True, slots=True)
class OtherLock:
    target: Target
    lock: Lock
    source: TargetFetcher  # with that environment's credentials


class VersionMatcher:
    """Each address that it is given ends up in `entries`, or in `left` with the reason, unless it is `published`.

    A secret that neither lock pins is in neither. No reason shows a value.
    """

    def __init__(self, ours: PublishedResolver, other: OtherLock, moves: Moves) -> None:
        self.published = {**ours.lock.publishers, **ours.published}  # ours alone, so never promoted
        self.entries: dict[Address, Entry] = {}
        self.left: dict[Address, str] = {}
        self.pairs: dict[Address, Address] = {}  # each of ours, with its counterpart
        self.backwards: set[Address] = set()  # those of `entries` that step back
        self._lock, self._source, self._secrecy, self._moves = ours.lock, ours.source, ours.secrecy, moves
        self._other, self._env = other, other.target.env

    def match(self, counterparts: Mapping[Address, Collection[Address]]) -> None:
        pairs = {}
        paired = {other for address in counterparts.keys() - self.published for other in counterparts[address]}
        followed = self._other.source.fetch(wanted) if (wanted := set(filter(self._other.lock.follows, paired))) else {}
        for address, others in counterparts.items():
            if self._lock.entries.get(address, ABSENT).is_unpinned_secret and self._is_passed_over(address, others):
                continue  # neither lock chooses a version
            if address in self.published:
                # Where theirs is locked, somebody chose and tested that value, and may expect it here.
                if any(other not in self._other.lock.publishers for other in others):
                    self.left[address] = f"{self.published[address]} sets it here"
            elif reason := self._not_seen(others, followed) or self._cannot_match(address, others):
                self.left[address] = reason
            else:
                pairs[address] = min(others)
        self.pairs |= pairs
        latest = fetch_or_stop(self._source, pairs)
        same, own = {}, {}
        for address, other in pairs.items():
            now, theirs = latest[address], self._other.lock.entries[other]
            if isinstance(now, ReadFailure):
                self.left[address] = now.message
            elif address.is_path:
                self._match_path(address, now, other)
            elif theirs.version and self._is_same_source(address, now, other):
                same[address] = theirs
            elif reason := self._cannot_compare(address, now, other):
                self.left[address] = reason
            else:
                own[address] = (now, other)
        self._take_the_same_versions(same, latest)
        self._take_the_same_values(own)

    def _is_passed_over(self, address: Address, others: Collection[Address]) -> bool:
        is_named = self._moves.patterns.names_exactly(address)
        return not is_named and all(self._other.lock.entries[other].is_unpinned_secret for other in others)

    def _not_seen(self, others: Collection[Address], followed: Mapping[Address, Answer]) -> str | None:
        """Their deploys follow a published value, so their lock stands for what was tested only while the two agree."""
        for other in filter(followed.__contains__, others):
            seen, now = self._other.lock.entries[other], followed[other]
            if isinstance(now, ReadFailure):
                return f"{self._env}'s value cannot be read: {now.message}"
            if has_other_value(other, seen, now):
                publisher = self._other.lock.publishers[other]
                return f"{self._env} follows {publisher}, and its lock has not seen the present value; run `lock` there"
        return None

    def _cannot_match(self, address: Address, others: Collection[Address]) -> str | None:
        if len(others) != 1:
            return f"{self._env}'s lock has {'several entries' if others else 'no entry'} for it"
        (other,) = others
        theirs = self._other.lock.entries[other]
        if address.get("version"):
            return "the manifest fixes its version"
        if any(address.get(name) not in (None, other.get(name)) for name in ("label", "stage")):
            return f"it follows a label or a stage that {self._env} does not"
        if theirs.is_absent:
            return f"it did not exist when {self._env} was locked"
        if theirs.type == "Secret" and theirs.version is None:
            return f"{self._env} does not pin it"
        if address.is_path != other.is_path:
            return f"it is a path in only one of {self._env} and this environment"
        return None

    def _is_same_source(self, address: Address, now: Entry, other: Address) -> bool:
        theirs = TargetEntry(other, self._other.lock.entries[other], self._other.lock.region)
        return have_one_source(TargetEntry(address, now, self._lock.region), theirs)

    def _cannot_compare(self, address: Address, now: Entry, other: Address) -> str | None:
        theirs = self._other.lock.entries[other]
        if now.is_secret or theirs.is_secret or self._secrecy.covers(address) or self._secrecy.covers(other):
            return f"{self._env} has a secret of its own, and two secrets cannot be compared"
        if spec_of(address).has_versions and not address.is_parameter:
            return f"{self._env} reads another one, in its own account or region or by another name"
        return None

    def _take_the_same_versions(self, wanted: Mapping[Address, Entry], latest: Mapping[Address, Answer]) -> None:
        exact = {address: address.at_version(theirs.version or "") for address, theirs in wanted.items()}
        found = fetch_or_stop(self._source, exact.values())
        for address, theirs in wanted.items():
            answer = found[exact[address]]
            if isinstance(answer, ReadFailure):
                self.left[address] = answer.message
            elif address.is_parameter and answer.modified != theirs.modified:
                self.left[address] = f"it was deleted and created again since {self._env} was locked"
            elif self._steps_back(address, answer, latest[address]) and not self._is_named(address):
                self.left[address] = f"{self._env} holds an earlier version; name it to step back"
            else:
                self._take(address, answer, latest[address])

    def _take_the_same_values(self, own: Mapping[Address, tuple[Entry, Address]]) -> None:
        """A version that ours has since replaced may have been a mistake, so it needs a sign that it is meant."""
        texts = self._their_texts({address: other for address, (_, other) in own.items()})
        matches = self._newest_with(texts, {address: own[address][0] for address in texts})
        replaced = {
            address: own[address]
            for address, entry in matches.items()
            if entry.version != own[address][0].version and not self._is_named(address)
            if not self._is_locked_at(address, entry)
        }
        doubts = self._doubts(replaced)
        for address, entry in matches.items():
            locked = self._lock.entries.get(address)
            if address not in doubts:
                self._take(address, entry, own[address][0])
            elif not (locked and text_and_items(locked)[0] == texts[address]):
                self.left[address] = (
                    f"version {entry.version} holds {self._env}'s value, but was replaced, and {doubts[address]}; "
                    "name it to take that version"
                )

    def _newest_with(self, texts: Mapping[Address, str], latest: Mapping[Address, Answer]) -> dict[Address, Entry]:
        """The newest version that holds each text. It goes back from the latest, one round of calls a step."""
        matches, current = {}, latest
        while current:
            earlier = {}
            for address, entry in current.items():
                floor = None if self._is_named(address) or not address.is_parameter else self._lock.entries.get(address)
                is_in_range = isinstance(entry, Entry) and not (floor and age(entry) < age(floor))
                if isinstance(entry, Entry) and is_in_range and text_and_items(entry)[0] == texts[address]:
                    matches[address] = entry
                elif isinstance(entry, Entry) and is_in_range and int(entry.version or 0) > 1:
                    earlier[address] = address.at_version(str(int(entry.version or 0) - 1))
                elif address.is_parameter:
                    none = "neither the locked version nor a later one" if floor else "no version"
                    self.left[address] = f"{none} holds {self._env}'s value"
                else:
                    self.left[address] = f"it has no versions, and its value is not {self._env}'s"
            found = fetch_or_stop(self._source, earlier.values())
            current = {address: found[exact] for address, exact in earlier.items()}
        return matches

    def _doubts(self, own: Mapping[Address, tuple[Entry, Address]]) -> dict[Address, str]:
        """Why two parameters are not known to carry one stream of values, as they do if they now hold the same."""
        theirs = {
            address: other.changed(version=None, label=address.get("label")) for address, (_, other) in own.items()
        }
        read = self._other.source.fetch(set(theirs.values())) if theirs else {}
        doubts = {}
        for address, (ours, _) in own.items():
            if isinstance(now := read[theirs[address]], ReadFailure):
                doubts[address] = f"{self._env}'s latest value cannot be read: {now.message}"
            elif text_and_items(now)[0] != text_and_items(ours)[0]:
                doubts[address] = "the two now hold different values"
        return doubts

    def _take(self, address: Address, entry: Entry, now: Answer) -> None:
        self.entries[address] = entry
        if self._steps_back(address, entry, now):
            self.backwards.add(address)

    def _steps_back(self, address: Address, entry: Entry, now: Answer) -> bool:
        """What AWS gives now is ahead of every other version, even if a label or a stage was moved back to it."""
        locked, current = self._lock.entries.get(address), now.version if isinstance(now, Entry) else None
        if not (locked and has_other_version(address, locked, entry)) or entry.version == current:
            return False
        return (isinstance(now, Entry) and self._is_locked_at(address, now)) or age(entry) < age(locked)

    def _is_locked_at(self, address: Address, entry: Entry) -> bool:
        locked = self._lock.entries.get(address)
        return bool(locked and locked.version and not has_other_version(address, locked, entry))

    def _is_named(self, address: Address) -> bool:
        return self._moves.patterns.names_exactly(address)

    def _their_texts(self, pairs: Mapping[Address, Address]) -> dict[Address, str]:
        """The lock has no value for a template's pin, so that is read from the other environment's account."""
        locked = self._other.lock.entries
        exact = {a: a.at_version(locked[a].version or "") for a in pairs.values() if locked[a].value is None}
        read = (
            self._other.source.fetch([address for address in exact.values() if address.is_parameter]) if exact else {}
        )
        texts = {}
        for address, other in pairs.items():
            answer = read.get(exact[other]) if other in exact else locked[other]
            if isinstance(answer, ReadFailure):
                self.left[address] = f"{self._env}'s value cannot be read: {answer.message}"
            elif answer is None or answer.value is None or answer.modified != locked[other].modified:
                self.left[address] = f"the value that {self._env} locked is no longer there to read"
            else:
                texts[address] = text_and_items(answer)[0] or ""
        return texts

    def _match_path(self, path: Address, now: Entry, other: Address) -> None:
        """A parameter joins the path if it is promoted, and leaves it if both AWS and the other lock have lost it."""
        locked = self._lock.entries.get(path)
        theirs = {
            name.removeprefix(other.name): other.child(name) for name in self._other.lock.entries[other].value or ()
        }
        names, before = set(now.value or ()), set(locked.value or () if locked else ())
        new = {path.child(name): theirs.get(name.removeprefix(path.name)) for name in names - before}
        known = self._other.lock.entries
        # A new path has no list to keep, so all its parameters join it, and each has to be promoted.
        is_open = self._moves.is_asked_for if locked else lambda child: child not in self._lock.entries
        self.match(
            {
                child: {counterpart} & known.keys() if counterpart else ()
                for child, counterpart in new.items()
                if is_open(child)
            }
        )
        kept = {name for name in before if name in names or name.removeprefix(path.name) in theirs}
        joined = {child.name for child in new if child in self.entries or not locked}
        self.entries[path] = replace(now, value=tuple(sorted(kept | joined)))
