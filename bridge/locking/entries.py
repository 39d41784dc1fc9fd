"""Which entries and keys the next lock has: those that a run used, and those that it must not drop."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from bridge.lock import FORMAT, Lock
from bridge.locking.moves import Moves
from bridge.locking.published import Published
from bridge.locking.reading import Outcomes, built_stacks, combined, declaration_of
from bridge.locking.request import LockRequest
from bridge.manifest.names import child_key
from bridge.model.address import ABSENT, Address, Entry, fold
from bridge.model.consumer import Publisher
from bridge.model.problems import Problem
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.resolve.value import text_and_items
from bridge.sources.protocol import ReadFailure


class NextEntries:
    def __init__(self, request: LockRequest, before: Lock, outcomes: Outcomes, marked: Collection[Address]) -> None:
        """`marked` are the entries that a stack reads only with --set."""
        self._request, self._before, self._outcomes = request, before, outcomes
        usage = combined(outcomes)
        self._marked = {address: before.entries[address] for address in marked}
        self._keys = dict(usage.keys)
        self._new_sources = {usage.keys[key] for key in before.switched(usage.keys)}
        self.is_whole = request.is_whole and not usage.problems
        self.drops_unused = self.is_whole
        self._may_need_more = not request.prune and any(
            consumer and consumer.kind == "stack" and outcome.usage.waits for consumer, outcome in outcomes.items()
        )
        # A pin needs no value, but a consumer that is not being read may, and so may one that waits.
        kept = self._marked if self.is_whole and not self._may_need_more else before.entries
        with_value = usage.read_with_value | {address for address, entry in kept.items() if entry.value is not None}
        withheld = {address for address, entry in kept.items() if entry.withheld}
        self.used = {
            address: entry
            if address in with_value or entry.is_absent
            else replace(entry, value=None, withheld=address in withheld)
            for address, entry in usage.entries.items()
        }
        stamped = {address: entry.stamped for address, entry in kept.items() if entry.stamped} | usage.stamped
        for address, entry in self.used.items():
            if entry.type == "Secret":
                self.used[address] = replace(entry, stamped=None if entry.version else stamped.get(address))

    def refuse_switches(
        self, resolver: Resolver, is_secret: Callable[[Address], bool], moves: Moves
    ) -> dict[Problem, Address]:
        """A key whose source is switched must not change its value unasked. Such a key keeps its old source."""
        scope, before, refused = resolver.scope, self._before, {}
        switched = before.switched(self._keys)
        # The key's readers get the present value. Once that is gone, the last one seen has to do.
        present = ask_all(resolver, set(filter(before.follows, switched.values())))
        for key, source in switched.items():
            address = self._keys[key]
            old = now if isinstance(now := present.get(source), Entry) else before.entries.get(source)
            new, publisher = self.used[address], resolver.publisher(address)
            # A renamed script is an edit in the repository like any other.
            is_script = source.is_user_data and address.is_user_data
            if is_script or moves.accepts_switch(source, address):
                continue
            if isinstance(now, ReadFailure) and now.is_about_target:
                message = f"{key} has a new source in {scope.target}, and the old one cannot be read: {now.message}"
                fix = "; or ".join(filter(None, (now.fix, f"to switch unchecked, {resolver.fixes.update(key)}")))
            elif old and _is_same(source, old, address, new):
                continue
            else:
                is_shown = not (new.is_secret or is_secret(source) or is_secret(address))
                message = (
                    f"{key} would change with its source in {scope.target}: "
                    f"from {_described(source, old, before.publishers.get(source), is_shown)} ({source}) "
                    f"to {_described(address, new, publisher, is_shown)} ({address})"
                )
                fix = f"if that is meant, {resolver.fixes.update(key)}"
                if new.is_absent and publisher:
                    fix = f"deploy {publisher} before you switch the key, so that the two can be compared; or {fix}"
            problem = Problem(at=declaration_of(scope, key).at, message=message, fix=fix)
            refused[problem], self.drops_unused = self._keys.pop(key), False
        return refused

    def add_path_parameters(self, resolver: Resolver) -> None:
        """A path is locked whole, even for one consumer, since all consumers share its listing."""
        children = {
            child_key(path_key, path.name, name): path.child(name)
            for path_key, path in self._keys.items()
            for name in (self.used[path].value or () if path.is_path else ())
        }
        new = {key: child for key, child in children.items() if key not in self._keys and key not in self._before.keys}
        found = {**ask_all(resolver, set(new.values()) - self._before.entries.keys()), **self._before.entries}
        for key, address in new.items():
            if isinstance(answer := found[address], Entry) or answer.waits_for:
                self.used.setdefault(address, answer if isinstance(answer, Entry) else ABSENT)
                self._keys[key] = address

    def new(self) -> dict[Address, Entry]:
        """The entries that the lock lacks, apart from the new sources of switched keys."""
        known = self._before.entries.keys() | self._new_sources
        return {address: entry for address, entry in self.used.items() if address not in known}

    def as_lock(self, published: Published) -> Lock:
        before, keys = self._before, self._keys
        entries = {address: before.entries[address] for address in self._stranded()} | self._marked | self.used
        if not self.drops_unused:
            used_keys = set(map(fold, keys))
            entries = {**before.entries, **entries}
            keys = {key: address for key, address in before.keys.items() if fold(key) not in used_keys} | keys
        marks = frozenset(self._marked)
        return replace(before, format=FORMAT, entries=entries, keys=keys, by_override=marks, publishers=published)

    def kept_warnings(self, resolver: Resolver, moves: Moves, after: Lock) -> Iterator[Problem]:
        """Warnings about the entries that a whole run leaves as they are."""
        if not self.is_whole:
            return
        env, is_locked = resolver.scope.target.env, resolver.scope.environment.spec.locked
        prune = f"run `parambridge lock {resolver.fixes.target_flags} --prune` to drop it"
        unread = (address for address in self._marked.keys() - self.used.keys() if not after.follows(address))
        for address in sorted(filter(moves.is_asked_for, unread)):
            message = f"{address} stays as it is locked: only a run with --set can use it"
            yield Problem(message=message, fix=f"pass that --set to move it, or {prune}")
        for address in () if self._may_need_more else sorted(self._stranded()):
            message = f"{address} stays as it is locked: a stack has a problem, and may need it once that is corrected"
            yield Problem(message=message, fix=f"correct the problem, or {prune}")
        for address in () if is_locked else sorted(after.held):
            message = f"{env} is not locked, so only its runs with --frozen obey the hold on {address.name}"
            yield Problem(message=message, fix=f"give {env} `locked: true`")

    def _stranded(self) -> set[Address]:
        """The pins that a stack may have failed to read, as it waits or has a problem.

        Dropped, they would return at the latest.
        """
        has_problems = not self._request.prune and any(built.problems for built in built_stacks(self._outcomes))
        if not (self.is_whole and (has_problems or self._may_need_more)):
            return set()
        before = self._before
        return before.entries.keys() - before.keys.values() - before.held - self._marked.keys() - self.used.keys()


def _is_same(source: Address, old: Entry, address: Address, new: Entry) -> bool:
    if "Path" in (old.type, new.type):
        return old.type == new.type and _below(source, old) == _below(address, new)
    if old.value is None or new.value is None:  # secrets cannot be compared, unless they are the very same one
        return (old.type, old.arn, old.version) == (new.type, new.arn, new.version)
    (old_text, old_items), (new_text, new_items) = text_and_items(old), text_and_items(new)
    return old_items == new_items if old_items is not None and new_items is not None else old_text == new_text


def _below(path: Address, entry: Entry) -> list[str]:
    return [name.removeprefix(path.name) for name in entry.value or ()]


def _described(address: Address, entry: Entry | None, publisher: Publisher | None, is_shown: bool) -> str:
    if entry is None:
        return "a value that the lock has lost"
    if entry.is_absent:
        return f"a value that {publisher} has not been seen to set" if publisher else "its default"
    if entry.value is None or not is_shown:
        return "a value that is not shown"
    if isinstance(entry.value, tuple):
        return repr(_below(address, entry) if entry.type == "Path" else list(entry.value))
    return repr(entry.value)
