"""`update --values`: the texts of templates' pins, which no lock holds."""

from collections.abc import Sequence
from dataclasses import replace

from bridge.locking.changes import LockChange, diff_of
from bridge.model.address import Address, Entry
from bridge.model.problems import Problem
from bridge.resolve.secret_tracking import SecretTracker
from bridge.sources.protocol import Failure


def with_pin_values(changes: Sequence[LockChange], secrets: SecretTracker) -> tuple[list[LockChange], list[Problem]]:
    """The changes with old and new text, and a warning for each text that cannot be had."""
    lacking = [
        change
        for change in changes
        if change.address.is_parameter and change.old_address is None and not change.is_secret
        if any(entry and entry.version and entry.value is None for entry in (change.old, change.new))
    ]
    # The old text of what is a SecureString now is a secret too, so that is asked first.
    addresses = {change.address.changed(label=None, version=None) for change in lacking}
    now = secrets.fetch(addresses) if addresses else {}
    is_plain = {
        address for address, entry in now.items() if isinstance(entry, Entry) and not secrets.is_secret(address)
    }
    shown = [change for change in lacking if change.address.changed(label=None, version=None) in is_plain]
    exact = {_exact(change, entry) for change in shown for entry in (change.old, change.new) if entry and entry.version}
    found, warnings = secrets.fetch(exact) if exact else {}, []

    def with_text(change: LockChange, entry: Entry | None) -> Entry | None:
        if entry is None or entry.version is None or entry.value is not None:
            return entry
        answer = found[_exact(change, entry)]
        if isinstance(answer, Failure) or answer.modified != entry.modified:
            warnings.append(
                Problem(message=f"the text of version {entry.version} of {change.address.name} cannot be read")
            )
            return entry
        return replace(entry, value=answer.value)

    def with_texts(change: LockChange) -> LockChange:
        old, new = with_text(change, change.old), with_text(change, change.new)
        if any(entry and secrets.is_credential(change.address, entry) for entry in (old, new)):
            return replace(change, is_secret=True)
        return replace(change, old=old, new=new, diff=diff_of(old, new, is_encoded=False))

    return [with_texts(change) if change in shown else change for change in changes], warnings


def _exact(change: LockChange, entry: Entry) -> Address:
    return change.address.at_version(entry.version or "")
