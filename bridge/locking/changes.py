"""What differs between two locks, and who it affects."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from bridge.lock import Lock
from bridge.manifest.scope import Scope
from bridge.manifest.specs import Decodable
from bridge.model.address import Address, Entry
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import BridgeError
from bridge.resolve.value import text_and_items
from bridge.userdata.credential_lines import masked_diff, masked_lines
from bridge.userdata.decode import decode
from bridge.userdata.unified_diff import line_diff

Action = Literal["added", "moved", "switched", "removed", "held", "released", "following", "unfollowed"]


@dataclass(frozen=True, kw_only=True, slots=True)
class LockChange:
    action: Action
    address: Address
    keys: tuple[str, ...]
    old: Entry | None
    new: Entry | None
    old_address: Address | None = None  # where a switched key read from
    is_secret: bool
    diff: tuple[str, ...]  # for values of several lines
    affected: tuple[Consumer, ...]
    is_held: bool = False  # in the next lock
    old_publisher: Publisher | None = None
    publisher: Publisher | None = None


def compare(
    scope: Scope,
    before: Lock,
    after: Lock,
    *,
    users: Mapping[Address, Collection[Consumer]],
    hidden: Collection[Address],
    is_checked: bool,
    plain: Collection[Address] = (),
) -> list[LockChange]:
    """`hidden` are the entries that are secret, or whose old text may have been built from a secret.

    Unless `is_checked`, AWS was not asked what has become secret. A value that leaves a script is then not shown,
    unless it is among those known to be `plain`.
    """
    withdrawn = {} if is_checked else {at: texts for at, texts in _withdrawn(before, after).items() if at not in plain}
    old_keys, new_keys = keys_by_address(before), keys_by_address(after)

    def change(action: Action, source: Address, address: Address, keys: tuple[str, ...]) -> LockChange:
        old, new = before.entries.get(source), after.entries.get(address)
        # A value that has just become a secret is still the same value on the old side.
        is_secret = source in hidden or address in hidden or any(entry and entry.is_secret for entry in (old, new))
        # An earlier run may have scrubbed the old script.
        is_secret |= bool(old and old.type == "UserData" and old.value is None)
        if is_secret:
            old, new = (entry and replace(entry, value=None) for entry in (old, new))
        diff = diff_of(old, new, is_encoded=any(is_encoded_key(scope, key) for key in keys))
        if old and old.type == "UserData" and (masked := _masked(old, withdrawn)):
            old, diff = replace(old, value=None), diff_of(masked, new, is_encoded=False)
        elif old and not new and source in withdrawn:
            old = replace(old, value=None)
        return LockChange(
            action=action,
            address=address,
            keys=keys,
            old=old,
            new=new,
            old_address=None if source == address else source,
            is_secret=is_secret,
            diff=diff,
            affected=tuple(users.get(address, ())),
            is_held=address in after.held,
            old_publisher=before.publishers.get(source),
            publisher=after.publishers.get(address),
        )

    switched = before.switched(after.keys)
    changes = [change("switched", source, after.keys[key], (key,)) for key, source in switched.items()]
    covered = {*switched.values(), *(after.keys[key] for key in switched)}
    for address in {*before.entries, *after.entries}:
        old, new = before.entries.get(address), after.entries.get(address)
        action: Action | None = None
        if not (old and new):
            action = None if address in covered else "added" if new else "removed"
        elif _has_moved(old, new):
            action = "moved"
        elif (address in before.held) != (address in after.held):
            action = "held" if address in after.held else "released"
        elif before.publishers.get(address) != after.publishers.get(address):
            action = "following" if address in after.publishers else "unfollowed"
        if action:
            changes.append(change(action, address, address, (new_keys if new else old_keys).get(address, ())))
    return sorted(changes, key=lambda change: (not change.keys, change.keys, change.address))


def _withdrawn(before: Lock, after: Lock) -> dict[Address, dict[str, str]]:
    """The values that a locked script held, and its next version does not: each spelling, with the value's key."""
    scripts = [
        (_script(entry), _script(after.entries.get(address)))
        for address, entry in before.entries.items()
        if entry.type == "UserData" and entry != after.entries.get(address)
    ]
    found: dict[Address, dict[str, str]] = {}
    for key, address in before.keys.items() if scripts else ():
        if (entry := before.entries.get(address)) and entry.type in ("String", "StringList"):
            for text in _spellings(entry):
                if any(text in old and text not in new for old, new in scripts):
                    found.setdefault(address, {})[text] = key
    return found


def _spellings(entry: Entry) -> set[str]:
    """The manifest may no longer say how the value was read, so every way counts."""
    text, items = text_and_items(entry)
    texts = {text or "", entry.value if isinstance(entry.value, str) else "", *(items or ())}
    with suppress(BridgeError):
        texts.add(decode(text or "").text)
    return {text.replace("\r\n", end).strip() for text in texts for end in ("\r\n", "\n")} - {""}


def _masked(script: Entry, withdrawn: Mapping[Address, Mapping[str, str]]) -> Entry | None:
    """The script with placeholders for these values; None if it holds none."""
    original = text = _script(script)
    keys = {value: key for texts in withdrawn.values() for value, key in texts.items()}
    for value in sorted(keys, key=lambda text: (-len(text), text)):
        text = text.replace(value, f"{{{{ bridge.{keys[value]} }}}}")
    return None if text == original else replace(script, value=text)


def _script(entry: Entry | None) -> str:
    text = str(entry.value or "") if entry else ""
    with suppress(BridgeError):
        return decode(text).text
    return text


def shows_a_credential(entry: Entry) -> bool:
    return entry.type == "UserData" and bool(masked_lines(_script(entry)))


def _has_moved(old: Entry, new: Entry) -> bool:
    """An entry that only gains or loses its value, or its version for stamps, has not moved."""
    if (old.type, old.version, old.modified, old.input) != (new.type, new.version, new.modified, new.input):
        return True
    return any(None not in pair and pair[0] != pair[1] for pair in ((old.value, new.value), (old.stamped, new.stamped)))


def keys_by_address(lock: Lock) -> dict[Address, tuple[str, ...]]:
    found: dict[Address, tuple[str, ...]] = {}
    for key, address in sorted(lock.keys.items()):
        found[address] = (*found.get(address, ()), key)
    return found


def is_encoded_key(scope: Scope, key: str) -> bool:
    declared = scope.keys.get(key)
    return declared is not None and isinstance(declared.spec, Decodable) and declared.spec.decode


def diff_of(old: Entry | None, new: Entry | None, *, is_encoded: bool) -> tuple[str, ...]:
    if not (old and new and isinstance(old.value, str) and isinstance(new.value, str)):
        return ()
    before, after = old.value, new.value
    is_encoded |= new.type == "UserData"  # a MIME part may be base64
    if is_encoded:
        with suppress(BridgeError):
            before, after = decode(before).text, decode(after).text
    is_text = is_encoded or "\n" in before + after
    return masked_diff(line_diff(before, after), before, after) if is_text else ()
