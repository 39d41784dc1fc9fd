"""A root's `external` result as a file."""

import json
from collections.abc import Mapping
from pathlib import Path

from bridge.document import read_bytes
from bridge.model.problems import Position, error

ERROR = "_error"  # in place of the values, where the lock cannot give them
_MAX_BYTES = 64 * 2**20


def render_snapshot(result: Mapping[str, str]) -> bytes:
    return (json.dumps(result, indent=2, sort_keys=True, ensure_ascii=False) + "\n").encode()


def snapshot_holds(path: Path, result: Mapping[str, str], named_at: Position) -> bool:
    """Whether Terraform would read this result from the file. Line ends and indentation do not count."""
    if not path.exists():
        return False
    # Terraform refuses a BOM, so it is kept here, and makes the file stale.
    text = read_bytes(path, named_at=named_at, limit=_MAX_BYTES).decode(errors="replace")
    stored = _parsed(text)
    if text.strip() and stored != {} and not is_snapshot(text):
        fix = "give the snapshot another path, or delete that file"
        raise error(f"{Position(path)} is not a snapshot, so it is not replaced", at=named_at, fix=fix)
    return bool(stored == result)


def is_snapshot(text: str) -> bool:
    """Whether the text is a snapshot's. One that is damaged, as by a merge, still has `_env` and `_region` in it."""
    names = ("_env", "_region")
    if not all(name in text for name in names):
        return False
    stored = _parsed(text)
    return stored is None or (isinstance(stored, dict) and all(name in stored for name in names))


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
