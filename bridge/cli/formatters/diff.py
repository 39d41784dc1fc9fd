"""What `diff` found, as text, JSON or Markdown."""

from collections import Counter
from collections.abc import Sequence

from bridge.cli import printing
from bridge.cli.formatters import changes
from bridge.cli.formatters.sections import ReportSection, print_section
from bridge.cli.formatters.versions import is_described, written
from bridge.locking.counterparts import TargetEntry
from bridge.locking.diff.side_by_side import EntryPair, LockPair
from bridge.locking.diff.since import LockSince
from bridge.manifest import Manifest
from bridge.model.consumer import Publisher


def print_since(manifest: Manifest, results: Sequence[LockSince], revision: str, report: str) -> None:
    if report == "json":
        targets = [
            {
                **result.target._asdict(),
                "lock": changes.named_path(manifest, manifest.lock_path(result.target)),
                "account": result.lock.account,
                "old_account": result.old_account,
                "differs": result.differs,
                "changes": changes.changes_json(result.changes),
                "held": changes.held_json(result.lock),
            }
            for result in results
        ]
        printing.print_json(
            {"differs": any(result.differs for result in results), "since": revision, "targets": targets}
        )
        return
    for result in results:
        heading, remarks = f"{result.target}, since {revision}", changes.remarks_of(result.lock, {})
        changes.print_lock_changes(heading, _since_summary(result), result.changes, remarks, report)


def _since_summary(result: LockSince) -> str:
    what = changes.counted_actions(result.changes) or "no changes"
    if result.old_account is None:
        return f"{what}; the lock did not exist then"
    if result.old_account != result.lock.account:
        return f"{what}; the account was {result.old_account} and is {result.lock.account}, so versions do not compare"
    return what


def print_side_by_side(pairs: Sequence[LockPair], report: str) -> None:
    if report == "json":
        printing.print_json({"differs": any(pair.differs for pair in pairs), "pairs": list(map(_pair_json, pairs))})
        return
    first, last = ("Value", "Result") if report == "markdown" else ("value", "result")
    for pair in pairs:
        sides = (side for entry in pair.entries for side in (entry.left, entry.right) if side)
        more = (
            (f"{pair.left} written", f"{pair.right} written") if any(is_described(side.entry) for side in sides) else ()
        )
        section = ReportSection(
            heading=f"{pair.left} and {pair.right}",
            summary=_summary(pair),
            header=(first, str(pair.left), str(pair.right), last, *more),
            rows=[row[: 4 + len(more)] for row in _rows(pair)],
            code_columns=(0, 1, 2, 4, 5),
            diffs=[(_title(entry), entry.diff) for entry in pair.entries if entry.diff],
        )
        print_section(section, report)


def _summary(pair: LockPair) -> str:
    counts = Counter(entry.state for entry in pair.entries)
    different = counts["differs"] + counts["only_left"] + counts["only_right"]
    unknown = f", {counts['unknown']} not comparable" if counts["unknown"] else ""
    return f"{different} different, {counts['same']} the same{unknown}"


def _rows(pair: LockPair) -> list[tuple[str, ...]]:
    words = {"only_left": f"only in {pair.left}", "only_right": f"only in {pair.right}", "unknown": "not comparable"}
    rows: list[tuple[str, ...]] = []
    for entry in pair.entries:
        left, right = entry.left, entry.right
        if entry.is_listed:
            one, other = changes.value_texts(left.entry if left else None, right.entry if right else None)
            one, other = ("(see below)", "(see below)") if entry.diff else (one, other)
            result = words.get(entry.state, entry.state) + (f": {entry.reason}" if entry.reason else "")
            cells = _cell(entry, left, one, entry.publishers[0]), _cell(entry, right, other, entry.publishers[1])
            rows.append((_title(entry), *cells, result, *(written(side and side.entry) for side in (left, right))))
    return rows


def _title(pair: EntryPair) -> str:
    return pair.key or ", ".join(dict.fromkeys(str(side.address) for side in (pair.left, pair.right) if side))


def _cell(pair: EntryPair, side: TargetEntry | None, text: str, publisher: Publisher | None) -> str:
    if side is None:
        return ""
    if publisher and side.entry.is_absent:
        return f"(waiting for {publisher})"
    note = " (held)" if side.is_held else " (last seen)" if publisher else ""
    return changes.cell(side.entry, text, is_secret=pair.is_secret) + note


def _pair_json(pair: LockPair) -> dict[str, object]:
    entries = [
        {
            "key": entry.key,
            "state": entry.state,
            "reason": entry.reason,
            "secret": entry.is_secret,
            "left": _side_json(entry.left, entry.publishers[0]),
            "right": _side_json(entry.right, entry.publishers[1]),
            "diff": entry.diff,
        }
        for entry in pair.entries
    ]
    return {"left": pair.left._asdict(), "right": pair.right._asdict(), "differs": pair.differs, "entries": entries}


def _side_json(side: TargetEntry | None, publisher: Publisher | None) -> dict[str, object] | None:
    if side is None:
        return None
    fields = {"address": str(side.address), "held": side.is_held, "publisher": publisher and str(publisher)}
    return {**fields, **(changes.entry_json(side.entry) or {})}
