"""What `status` found, as text, JSON or Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from bridge.cli import output
from bridge.cli.output import markdown_code, markdown_text
from bridge.cli.versions import version_label
from bridge.workflows.status.model import STATES, Row, Seen, TargetStatus, Verdict

_HEADER = ("value", "AWS", "lock", "used by", "holds", "state", "fix")
_CODE_COLUMNS = (0, 1, 2, 4, 6)
_WIDTH = 28
Line = tuple[str, ...]


def print_status(found: Sequence[TargetStatus], report: str, *, is_ok: bool, in_full: bool, pins_only: bool) -> None:
    if report == "json":
        output.print_json({"ok": is_ok, "targets": [_target_json(status) for status in found]})
        return
    for status in found:
        lines, summary = list(_lines(status, in_full)), _summary(status, pins_only)
        if report == "markdown":
            cells = (
                [(markdown_code if place in _CODE_COLUMNS else markdown_text)(cell) for place, cell in enumerate(line)]
                for line in lines
            )
            table = [output.markdown_table(_HEADER, cells)] if lines else []
            output.say("\n\n".join([f"### {markdown_text(str(status.target))}", markdown_text(summary), *table]) + "\n")
        else:
            output.say(f"{status.target}: {summary}", bold=True)
            if lines:
                output.print_table(_HEADER, lines)


def _summary(status: TargetStatus, pins_only: bool) -> str:
    if pins_only and not status.is_locked:
        return "no lock, so nothing is pinned"
    counts = Counter(row.state for row in status.rows)
    states = ", ".join(f"{counts[state]} {state}" for state in reversed(STATES) if counts[state])
    parts = [output.counted(len(status.rows), "value") + (f" ({states})" if states else "")]
    if status.consumers:
        seen = sum(verdict.state == "ok" for verdict in status.consumers.values())
        parts.append(f"{seen} of {len(status.consumers)} stacks and roots checked")
    return "; ".join(parts)


def _lines(status: TargetStatus, in_full: bool) -> Iterator[Line]:
    for row in status.rows:
        start = (row.title, _cell(row.aws, row), _cell(row.lock, row))
        if row.verdict.state != "ok" or (in_full and not row.holdings):
            yield (*start, "", "", *_ending(row.verdict))
        for consumer, holding in row.holdings.items():
            # What is true of a whole row, or a whole consumer, is said once.
            is_news = holding.verdict not in (row.verdict, status.consumers[consumer]) and holding.verdict.state != "ok"
            if in_full or is_news:
                yield (*start, str(consumer), _cell(holding.seen, row), *_ending(holding.verdict))
    for consumer, verdict in status.consumers.items():
        if verdict.state != "ok" and not in_full:
            yield ("", "", "", str(consumer), "", *_ending(verdict))


def _ending(verdict: Verdict) -> tuple[str, str]:
    return f"{verdict.state}: {verdict.note}" if verdict.note else verdict.state, verdict.fix


def _cell(seen: Seen | None, row: Row) -> str:
    if seen is None:
        return ""
    text = "" if row.is_secret else seen.value or ""
    if "\n" in text:
        text = f"({output.counted(len(text.splitlines()), 'line')})"
    elif len(text) > _WIDTH:
        text = f"{text[: _WIDTH // 2 - 1]}...{text[2 - _WIDTH // 2 :]}"
    return " ".join(filter(None, (version_label(seen.version, seen.value), text)))


def _target_json(status: TargetStatus) -> dict[str, object]:
    return {
        **status.target._asdict(),
        "locked": status.is_locked,
        "values": [_row_json(row) for row in status.rows],
        "consumers": [{**consumer._asdict(), **asdict(verdict)} for consumer, verdict in status.consumers.items()],
    }


def _row_json(row: Row) -> dict[str, object]:
    def seen_json(seen: Seen) -> dict[str, str | None]:
        return {"version": seen.version, "value": None if row.is_secret else seen.value}

    return {
        "keys": row.keys,
        "address": None if isinstance(row.subject, str) else str(row.subject),
        "secret": row.is_secret,
        "aws": seen_json(row.aws) if row.aws else None,
        "lock": seen_json(row.lock) if row.lock else None,
        **asdict(row.verdict),
        "state": row.state,
        "users": [
            {**consumer._asdict(), **seen_json(holding.seen), **asdict(holding.verdict)}
            for consumer, holding in row.holdings.items()
        ],
    }
