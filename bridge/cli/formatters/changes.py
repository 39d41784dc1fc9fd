"""What `lock` and `update` changed, as text, JSON or Markdown."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge.cli import printing
from bridge.cli.formatters.sections import Remarks, ReportSection, print_section
from bridge.cli.formatters.versions import author_json, is_described, written
from bridge.cli.printing import version_label
from bridge.lock import Lock
from bridge.locking.changes import LockChange, keys_by_address, shows_a_credential
from bridge.locking.next_lock import NextLock
from bridge.manifest import Manifest
from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher

_HEADER = ("value", "change", "old", "new", "affects")
_WIDTH = 60


def print_changes(manifest: Manifest, results: Sequence[NextLock], report: str, *, written: bool) -> None:
    printing.print_problems("warning", (warning for result in results for warning in result.warnings))
    if report == "json":
        targets = [_target_json(manifest, result) for result in results]
        changed = any(result.changes_a_file for result in results)
        printing.print_json({"changed": changed, "written": written, "targets": targets})
        return
    for result in results:
        heading = f"{result.target}, from {result.promoted_from}" if result.promoted_from else str(result.target)
        remarks = [*remarks_of(result.lock, result.not_promoted), *_waiting_remarks(result)]
        print_lock_changes(heading, _summary(manifest, result, written), result.changes, remarks, report)


def print_lock_changes(
    heading: str, summary: str, changes: Sequence[LockChange], remarks: Remarks, report: str
) -> None:
    with_authors = any(is_described(change.new or change.old) for change in changes)
    header = (*_HEADER, "old written", "new written") if with_authors else _HEADER
    section = ReportSection(
        heading=heading,
        summary=summary,
        header=[name.capitalize() for name in header] if report == "markdown" else header,
        rows=[(*_row(change), written(change.old), written(change.new))[: len(header)] for change in changes],
        code_columns=(0, 2, 3, 5, 6),
        diffs=[(_title(change), change.diff) for change in changes if change.diff],
        remarks=remarks,
    )
    print_section(section, report)


def counted_actions(changes: Sequence[LockChange]) -> str:
    counts = Counter(change.action for change in changes)
    return ", ".join(f"{count} {action}" for action, count in sorted(counts.items()))


def _summary(manifest: Manifest, result: NextLock, written: bool) -> str:
    if not result.changes_a_file:
        return f"nothing moved, {len(result.not_promoted)} not promoted" if result.not_promoted else "up to date"
    what = counted_actions(result.changes) or "no version moves"
    paths = [manifest.lock_path(result.target)] if result.differs else []
    paths += (snapshot.path for snapshot in result.snapshots if snapshot.differs)
    return f"{what}; {'wrote' if written else 'would write'} {', '.join(named_path(manifest, path) for path in paths)}"


def named_path(manifest: Manifest, path: Path) -> str:
    return Path(os.path.relpath(path, manifest.folder)).as_posix()


def remarks_of(lock: Lock, not_promoted: Mapping[Address, str]) -> Remarks:
    """What stays where it is, by the kind of reason."""
    keys = keys_by_address(lock)
    held = {address: f"at {_version(lock.entries[address])}" for address in sorted(lock.held)}
    return [
        (title, [(", ".join(keys.get(address, ())) or str(address), text) for address, text in texts.items()])
        for title, texts in (("not promoted", not_promoted), ("held", held))
        if texts
    ]


def _waiting_remarks(result: NextLock) -> Remarks:
    keys, names = keys_by_address(result.lock), dict[str, list[str]]()
    for address, publisher in result.waiting.items():
        names.setdefault(str(publisher), []).extend(keys.get(address, [str(address)]))
    return [("waiting for", [(name, ", ".join(names[name])) for name in sorted(names)])] if names else []


def _version(entry: Entry) -> str:
    return version_label(entry.version, entry.value) or entry.version or "its locked value"


def _row(change: LockChange) -> tuple[str, str, str, str, str]:
    old, new = value_texts(change.old, change.new)
    if change.diff:
        old, new = "", "(see below)"
    affected = ", ".join(map(str, change.affected))
    return (
        _title(change),
        _what_changes(change),
        _waiting(change, change.old, change.old_publisher) or cell(change.old, old, is_secret=change.is_secret),
        _waiting(change, change.new, change.publisher) or cell(change.new, new, is_secret=change.is_secret),
        affected,
    )


def _what_changes(change: LockChange) -> str:
    """The action, and whom the entry starts or stops following."""
    old, new = change.old_publisher, change.publisher
    is_waiting = change.action == "added" and change.new and change.new.is_absent  # its cell says for whom
    if not change.new or is_waiting or (old == new and not (new and change.action == "released")):
        return change.action
    note = f"{'published by' if change.is_held else 'follows'} {new}" if new else f"no longer follows {old}"
    return note if change.action in ("following", "unfollowed") else f"{change.action}, {note}"


def _waiting(change: LockChange, entry: Entry | None, publisher: Publisher | None) -> str | None:
    if not (entry and entry.is_absent):
        return None
    return f"(waiting for {publisher})" if publisher else "(waiting)" if change.address.is_user_data else None


def _title(change: LockChange) -> str:
    return ", ".join(change.keys) or str(change.address)


def cell(entry: Entry | None, text: str, *, is_secret: bool) -> str:
    if entry is None:
        return ""
    if entry.is_absent:
        return "(does not exist)"
    label = version_label(entry.version or entry.stamped, entry.value)
    return " ".join(filter(None, (label, "(secret)" if is_secret and entry.value is None else text)))


def value_texts(old: Entry | None, new: Entry | None) -> tuple[str, str]:
    """Long values are cut around the first place where they differ."""
    before, after = _text(old), _text(new)
    if max(len(before), len(after)) <= _WIDTH:
        return before, after
    shared = next((n for n, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), None)
    start = max((min(len(before), len(after)) if shared is None else shared) - _WIDTH // 3, 0)
    before, after = (
        ("..." if start else "") + text[start : start + _WIDTH] + ("..." if len(text) > start + _WIDTH else "")
        for text in (before, after)
    )
    return before, after


def _text(entry: Entry | None) -> str:
    if entry is None or entry.value is None:
        return ""
    if entry.type == "Path":
        return f"({printing.counted(len(entry.value), 'parameter')})"
    if isinstance(entry.value, tuple):
        return ",".join(entry.value)
    if entry.type == "UserData":
        return f"({printing.counted(len(entry.value.splitlines()), 'line')})"
    return entry.value if entry.value and entry.value == entry.value.strip() else f'"{entry.value}"'


def changes_json(changes: Sequence[LockChange]) -> list[dict[str, object]]:
    return [
        {
            "action": change.action,
            "keys": change.keys,
            "address": str(change.address),
            "old_address": change.old_address and str(change.old_address),
            "secret": change.is_secret,
            "held": change.is_held,
            "old_publisher": change.old_publisher and str(change.old_publisher),
            "publisher": change.publisher and str(change.publisher),
            "old": entry_json(change.old),
            "new": entry_json(change.new),
            "diff": change.diff,
            "stacks": [consumer.key for consumer in change.affected if consumer.kind == "stack"],
            "roots": [consumer.key for consumer in change.affected if consumer.kind == "root"],
        }
        for change in changes
    ]


def held_json(lock: Lock) -> list[dict[str, object]]:
    keys = keys_by_address(lock)
    return [
        {"keys": keys.get(address, ()), "address": str(address), "version": lock.entries[address].version}
        for address in sorted(lock.held)
    ]


def _target_json(manifest: Manifest, result: NextLock) -> dict[str, object]:
    keys = keys_by_address(result.lock)
    return {
        **result.target._asdict(),
        "from": result.promoted_from and result.promoted_from._asdict(),
        "lock": named_path(manifest, manifest.lock_path(result.target)),
        "changed": result.changes_a_file,
        "changes": changes_json(result.changes),
        "not_promoted": [
            {"keys": keys.get(address, ()), "address": str(address), "reason": reason}
            for address, reason in result.not_promoted.items()
        ],
        "held": held_json(result.lock),
        "waiting": [
            {"keys": keys.get(address, ()), "address": str(address), "publisher": str(publisher)}
            for address, publisher in result.waiting.items()
        ],
        "snapshots": [
            {"root": snapshot.root, "path": named_path(manifest, snapshot.path), "changed": snapshot.differs}
            for snapshot in result.snapshots
        ],
    }


def entry_json(entry: Entry | None) -> dict[str, object] | None:
    if entry is None:
        return None
    value = None if shows_a_credential(entry) else entry.value
    fields = {"type": entry.type, "version": entry.version, "modified": entry.modified, "value": value}
    return fields | ({"stamped": entry.stamped} if entry.stamped else {}) | author_json(entry)
