"""What `history` found, as text, JSON or Markdown."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from bridge.cli import printing
from bridge.cli.formatters.changes import value_texts
from bridge.cli.formatters.sections import ReportSection, print_section
from bridge.cli.formatters.versions import author_of, time_of
from bridge.locking.history import Mark, SourceHistory
from bridge.model.address import Entry
from bridge.sources.versions import SourceVersion


def print_histories(histories: Sequence[SourceHistory], report: str) -> None:
    if report == "json":
        printing.print_json({"values": list(map(_history_json, histories))})
        return
    for history in histories:
        print_section(_section(history, is_markdown=report == "markdown"), report)


def _section(history: SourceHistory, *, is_markdown: bool) -> ReportSection:
    header = (
        "version",
        "time",
        "author",
        "value",
        "stages" if history.source.is_in_secrets_manager else "labels",
        "locks",
    )
    rows = list(_rows(history))
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    others = [(str(mark.target), _why_unlisted(mark, history)) for mark in history.marks if not mark.is_kept]
    count = printing.counted(len(history.versions), "version") if history.versions else "no versions"
    return ReportSection(
        heading=f"{', '.join(history.keys) or history.source.name} in {history.target}",
        summary=f"{count} of {history.source}",
        header=[header[column].capitalize() if is_markdown else header[column] for column in used],
        rows=[[row[column] for column in used] for row in rows],
        code_columns=range(len(used)),
        diffs=[(f"changed in v{version}", lines) for version, lines in history.diffs.items() if lines],
        remarks=[("locks with none of these", others)] if others else [],
    )


def _rows(history: SourceHistory) -> Iterator[tuple[str, ...]]:
    for version, before in zip_longest(history.versions, history.versions[1:]):
        marks = (mark for mark in history.marks if mark.is_kept and mark.entry.version == version.version)
        yield (
            _label(version),
            time_of(version),
            author_of(version),
            _text(version, before),
            ", ".join(version.labels),
            ", ".join(map(_mark_text, marks)),
        )


def _label(entry: Entry) -> str:
    return printing.version_label(entry.version, None)


def _text(version: SourceVersion, before: SourceVersion | None) -> str:
    if version.value is None:
        return "(secret)" if version.withheld or version.is_secret else "(not shown)"
    return value_texts(before if before and before.value != version.value else None, version)[1]


def _mark_text(mark: Mark) -> str:
    notes = ["held" if mark.is_held else f"last seen; follows {mark.publisher}" if mark.publisher else ""]
    note = "; ".join(filter(None, [*notes, "only for --frozen" * mark.is_live]))
    return f"{mark.target} ({note})" if note else str(mark.target)


def _why_unlisted(mark: Mark, history: SourceHistory) -> str:
    if mark.entry.is_absent:
        if mark.publisher and history.versions:
            return f"it follows {mark.publisher}, and was locked before the first version"
        return f"it waits for {mark.publisher}" if mark.publisher else "it was locked as absent"
    if mark.entry.version is None:
        return "the secret is not pinned"
    is_reused = any(version.version == mark.entry.version for version in history.versions)
    fate = "from before the parameter was deleted and created again" if is_reused else "which AWS no longer has"
    verb = f"follows {mark.publisher}, and last saw" if mark.publisher and not mark.is_held else "has"
    return f"it {verb} {_label(mark.entry)}, {fate}"


def _history_json(history: SourceHistory) -> dict[str, object]:
    versions = [
        {
            "version": version.version,
            "type": version.type,
            "modified": version.modified,
            "author": version.author,
            "value": version.value,
            "secret": version.withheld or version.is_secret,
            "labels": version.labels,
        }
        for version in history.versions
    ]
    locks = [
        {
            **mark.target._asdict(),
            "version": mark.entry.version,
            "listed": mark.is_kept,
            "held": mark.is_held,
            "publisher": mark.publisher and str(mark.publisher),
        }
        for mark in history.marks
    ]
    source = {"keys": history.keys, "address": str(history.source)}
    return {**history.target._asdict(), **source, "versions": versions, "locks": locks}
