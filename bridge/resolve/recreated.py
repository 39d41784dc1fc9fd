"""A parameter that is deleted and created again starts at version 1, so one pin can stand for two values."""

from dataclasses import replace

from bridge.model.address import Entry


def succeeding(locked: Entry | None, new: Entry) -> Entry:
    """Return a parameter's entry with `recreated` as it must be, where it takes the place of the locked one."""
    is_recreated = locked is not None and _is_recreated(locked, new)
    return new if new.recreated == is_recreated else replace(new, recreated=is_recreated)


def _is_recreated(old: Entry, new: Entry) -> bool:
    # A SecureString has another kind of reference, so a stack sees that change.
    if not (old.version and new.version) or old.is_secret != new.is_secret:
        return False
    if old.version == new.version and (old.modified == new.modified or old.value == new.value is not None):
        return old.recreated
    return int(new.version) <= int(old.version) and (new.modified or "") > (old.modified or "")
