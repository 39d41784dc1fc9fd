"""The lock's file format. Each entry has a line, with a blank line between, so that git can merge neighbours."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from bridge.document import read_text
from bridge.lock.model import FORMAT, Lock, Previous, Version
from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher
from bridge.model.problems import BridgeError, Position, error, shown

MAX_LOCK_BYTES = 64 * 2**20
_FIELDS = [field.name for field in fields(Entry)]
_FLAGS = ("rotates", "withheld", "recreated")
_TYPES = frozenset(("String", "StringList", "SecureString", "Secret", "Path", "UserData", "Absent"))
_address = lru_cache(maxsize=2**14)(Address.parse)  # each is in a lock twice, and again in the next region's


def render_lock(lock: Lock) -> bytes:
    entries = {
        str(address): {name: value for name in _FIELDS if (value := getattr(entry, name)) not in (None, False)}
        # These are in the entry's own line, so that branches which move or hold different entries merge.
        | ({"previous": _previous_fields(lock.previous[address])} if address in lock.previous else {})
        | ({"publisher": str(lock.publishers[address])} if address in lock.publishers else {})
        | ({"held": True} if address in lock.held else {})
        for address, entry in lock.entries.items()
    }
    keys = {key: str(address) for key, address in lock.keys.items()}
    marks = f',\n  "set": {_block(dict.fromkeys(map(str, lock.by_override), True))}' if lock.by_override else ""
    marks += f',\n  "tasks": {_block(dict.fromkeys(lock.tasks, True))}' if lock.tasks else ""
    return (
        f'{{\n  "format": {lock.format},\n  "account": {_json(lock.account)},\n  "region": {_json(lock.region)},\n'
        f'  "entries": {_block(entries)},\n  "keys": {_block(keys)}{marks}\n}}\n'
    ).encode()


def read_lock(path: Path, *, env: str) -> Lock | None:
    """Read a lock, or return None if there is no file.

    `env` is what follows `--env` in a fix, so it may end in further flags.
    """
    return parse_lock(read_text(path, limit=MAX_LOCK_BYTES), path, env=env) if path.exists() else None


def is_lock(text: str) -> bool:
    """Tell whether the text is a lock of any format, even a damaged one."""
    return bool(re.match(r'\s*\{\s*"format": ?\d+,', text)) and '"entries"' in text


def parse_lock(text: str, path: Path, *, env: str) -> Lock:
    try:
        data = json.loads(text, object_pairs_hook=_unrepeated)
        if not isinstance(found := data["format"], int) or found < 1:
            raise _Damaged("format", "is not a format's number")
        if found > FORMAT:
            message = f"the lock has format {found}, and this parambridge reads up to format {FORMAT}"
            raise error(message, at=Position(path), fix="upgrade parambridge")
        _merge_restart_entries(data)
        held = frozenset(_address(address) for address, entry in data["entries"].items() if _is_held(address, entry))
        previous = {
            _address(address): version
            for address, entry in data["entries"].items()
            if (version := _previous(address, entry))
        }
        publishers = {
            _address(address): publisher
            for address, entry in data["entries"].items()
            if (publisher := _publisher(address, entry))
        }
        return Lock(
            format=found,
            account=_text(data["account"]),
            region=_text(data["region"]),
            entries={_address(address): _entry(address, entry) for address, entry in data["entries"].items()},
            keys={key: _address(_text(address)) for key, address in data["keys"].items()},
            by_override=frozenset(map(_address, data.get("set", {}).keys())),
            tasks=frozenset(data.get("tasks", {}).keys()),
            held=held,
            previous=previous,
            publishers=publishers,
        )
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as cause:
        raise _unreadable(path, text, cause, env) from None


class _Damaged(ValueError):
    def __init__(self, name: str, fault: str) -> None:
        super().__init__(f"{name} {fault}")
        self.name = name


def _unreadable(path: Path, text: str, cause: Exception, env: str) -> BridgeError:
    if marker := re.search(r"(?m)^(<{7}|={7}|>{7})", text):
        return error(
            "the lock has merge conflict markers",
            at=Position(path, text.count("\n", 0, marker.start()) + 1),
            fix=f"keep one side of each conflict, then run `parambridge lock --env {env}`; "
            f"for a value that both branches moved, `parambridge update KEY --env {env}`",
        )
    line, fault = None, "it does not have a lock's fields"
    if isinstance(cause, json.JSONDecodeError):
        line, fault = cause.lineno, f"not valid JSON ({cause.msg})"
    elif isinstance(cause, _Damaged):
        line, fault = text.count("\n", 0, max(text.rfind(_json(cause.name) + ":"), 0)) + 1, str(cause)
    fix = f"correct that line, or restore the file with `git checkout -- {shlex.quote(shown(path))}`"
    return error(f"the lock is damaged: {fault}", at=Position(path, line), fix=fix)


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated name. Otherwise a git merge that kept both sides would silently give one of them."""
    found = dict(pairs)
    if len(found) < len(pairs):
        seen = set()
        for name, _ in pairs:
            if name in seen:
                raise _Damaged(name, "is there twice")
            seen.add(name)
    return found


def _merge_restart_entries(data: dict[str, Any]) -> None:
    """Earlier releases kept the version for a task's stamp in an entry of its own, at `?for=restart`."""
    entries, marks = data["entries"], data.get("set", {})
    for text in [text for text in entries if _address(text).get("for") == "restart"]:
        old, own = entries.pop(text), str(_address(text).changed(**{"for": None}))
        if marks.pop(text, None) and own not in entries:
            marks[own] = True
        # With no entry of its own it has no key, and so is pinned unless it rotates.
        left_out = {"held", "version", "modified", "previous"} if old.get("rotates") else {"held"}
        entry = entries.setdefault(own, {name: field for name, field in old.items() if name not in left_out})
        if entry["type"] == "Secret" and "version" not in entry and "version" in old:
            entry["stamped"] = old["version"]


def _is_held(address: str, data: object) -> bool:
    """Take `held` out of an entry's fields, and return it."""
    if not isinstance(held := data.pop("held", False) if isinstance(data, dict) else False, bool):
        raise _Damaged(address, "has a `held` that is neither true nor false")
    return held


def _publisher(address: str, data: object) -> Publisher | None:
    """Take `publisher` out of an entry's fields, and return it."""
    if not isinstance(data, dict) or "publisher" not in data:
        return None
    try:
        return Publisher.parse(data.pop("publisher"))
    except (TypeError, ValueError):
        raise _Damaged(address, "has a `publisher` that is not a stack or a root") from None


def _previous(address: str, data: object) -> Previous | None:
    """Take `previous` out of an entry's fields, and return it."""
    if not isinstance(data, dict) or "previous" not in data:
        return None
    try:
        record = data.pop("previous")
        dropped = {_address(pin): _version(version) for pin, version in record.pop("dropped", {}).items()}
        return Previous(_version(record), dropped)
    except (TypeError, AttributeError):
        raise _Damaged(address, "has a `previous` that is not a version and its time") from None


def _version(data: dict[str, Any]) -> Version:
    return Version(**{name: _text(text) for name, text in data.items()})


def _previous_fields(previous: Previous) -> dict[str, object]:
    dropped = {str(address): _version_fields(version) for address, version in sorted(previous.dropped.items())}
    return _version_fields(previous.version) | ({"dropped": dropped} if dropped else {})


def _version_fields(version: Version) -> dict[str, object]:
    return {name: text for name, text in version._asdict().items() if text is not None}


def _entry(address: str, data: dict[str, Any]) -> Entry:
    try:
        for name, value in data.items():
            if name == "value" and isinstance(value, list):
                data[name] = tuple(map(_text, value))
            elif not isinstance(value, bool if name in _FLAGS else str):
                raise TypeError
        entry = Entry(**data)
    except (TypeError, AttributeError):
        raise _Damaged(address, "has a field that is missing, unknown or of the wrong type") from None
    parsed = _address(address)
    if entry.type not in _TYPES or (entry.type == "Path") != parsed.is_path:
        raise _Damaged(address, f"cannot have the type {entry.type}")
    if parsed.is_parameter and not entry.is_absent and not (entry.version or "").isdecimal():
        raise _Damaged(address, "has no version number")
    return entry


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _block(members: Mapping[str, object]) -> str:
    lines = ",\n\n".join(f"    {_json(name)}: {_json(members[name])}" for name in sorted(members))
    return f"{{\n\n{lines}\n\n  }}" if members else "{}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
