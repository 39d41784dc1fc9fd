"""Print what `status` found, as text, JSON or Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bridge.cli import printing
from bridge.cli.formatters.sections import ReportSection, print_section
from bridge.cli.printing import version_label
from bridge.cloudformation.built_stack import Skipped
from bridge.model.consumer import Consumer
from bridge.model.problems import shown
from bridge.status.report import STATES, Observed, Row, TargetStatus, Verdict, skip_verdict

_WIDTH = 28


def print_status(found: Sequence[TargetStatus], report: str, *, is_ok: bool, in_full: bool, pins_only: bool) -> None:
    if report == "json":
        printing.print_json({"ok": is_ok, "targets": [_target_json(status) for status in found]})
        return
    for status in found:
        section = ReportSection(
            heading=str(status.target),
            summary=_summary(status, pins_only),
            header=("value", "AWS", "lock", "used by", "holds", "state", "fix"),
            rows=list(_lines(status, in_full)),
            code_columns=(0, 1, 2, 4, 6),
        )
        print_section(section, report)


def _summary(status: TargetStatus, pins_only: bool) -> str:
    counts = Counter(row.state for row in status.rows)
    states = ", ".join(f"{counts[state]} {state}" for state in reversed(STATES) if counts[state])
    parts = [printing.counted(len(status.rows), "value") + (f" ({states})" if states else "")]
    if held := [row.title for row in status.rows if row.is_held]:
        parts.append(f"held: {printing.one_line(', '.join(held))}")
    if status.consumers and not pins_only:
        checked = sum(verdict.state == "ok" for verdict in status.consumers.values())
        parts.append(f"{checked} of {len(status.consumers)} stacks and roots checked")
        differing = Counter(
            consumer.kind for consumer, verdict in status.consumers.items() if verdict.state == "differs"
        )
        parts += (f"{printing.counted(n, kind)} {'differs' if n == 1 else 'differ'}" for kind, n in differing.items())
    return "; ".join(parts)


def _lines(status: TargetStatus, in_full: bool) -> Iterator[tuple[str, ...]]:
    for row in status.rows:
        start = (row.title, _cell(row.aws, row), _cell(row.lock, row))
        for users, observed, verdict in _findings(row, status, in_full):
            yield (*start, ", ".join(map(str, users)), _cell(observed, row), *_ending(verdict))
        if row.verdict.hold:  # a reverted lock looks like a new password, so each way on has a line to paste
            yield (row.title, "", "", "", "", "or, to keep or roll back to what is locked", row.verdict.hold)
    printed = {(consumer, value.verdict) for row in status.rows for consumer, value in row.users.items() if in_full}
    for consumer, verdict in status.consumers.items():
        if verdict.state != "ok" and (consumer, verdict) not in printed:
            yield ("", "", "", str(consumer), "", *_ending(verdict))
    if status.verdict.state != "ok":
        yield ("", "", "", "", "", *_ending(status.verdict))


def _findings(
    row: Row, status: TargetStatus, in_full: bool
) -> Iterator[tuple[list[Consumer], Observed | None, Verdict]]:
    """Yield a row's lines. What is true of a whole row, or of a whole consumer, is printed once."""
    sharing = [consumer for consumer, value in row.users.items() if value.verdict == row.verdict]
    if (row.verdict.state != "ok" and not (in_full and sharing)) or (in_full and not row.users):
        yield sharing, None, row.verdict
    for consumer, value in row.users.items():
        skips = dict.fromkeys(map(skip_verdict, value.skips))
        printed = (Verdict(), row.verdict, status.consumers.get(consumer))
        if value.verdict not in skips and (in_full or value.verdict not in printed):
            yield [consumer], value.observed, value.verdict
        yield from (([consumer], None, verdict) for verdict in skips)


def _ending(verdict: Verdict) -> tuple[str, str]:
    return f"{verdict.state}: {verdict.note}" if verdict.note else verdict.state, verdict.fix


def _cell(observed: Observed | None, row: Row) -> str:
    if observed is None:
        return ""
    text = "" if row.is_secret else observed.value or ""
    if "\n" in text:
        text = f"({printing.counted(len(text.splitlines()), 'line')})"
    elif len(text) > _WIDTH:
        text = f"{text[: _WIDTH // 2 - 1]}...{text[2 - _WIDTH // 2 :]}"
    return " ".join(filter(None, (version_label(observed.version, observed.value), text)))


def _target_json(status: TargetStatus) -> dict[str, object]:
    return {
        **status.target._asdict(),
        "locked": status.is_locked,
        "not_compared": sum(row.state in ("not deployed", "unknown") for row in status.rows),
        "note": status.verdict.note,
        "fix": status.verdict.fix,
        "values": [_row_json(row) for row in status.rows],
        "consumers": [
            {**consumer._asdict(), **_verdict_json(verdict)} for consumer, verdict in status.consumers.items()
        ],
    }


def _row_json(row: Row) -> dict[str, object]:
    def observed_json(observed: Observed) -> dict[str, str | None]:
        return {"version": observed.version, "value": None if row.is_secret else observed.value}

    return {
        "keys": row.keys,
        "address": None if isinstance(row.subject, str) else str(row.subject),
        "secret": row.is_secret,
        "held": row.is_held,
        "waits_for": row.waits_for and str(row.waits_for),
        "aws": observed_json(row.aws) if row.aws else None,
        "lock": observed_json(row.lock) if row.lock else None,
        **_verdict_json(row.own_verdict),
        "hold": row.verdict.hold,
        "state": row.state,
        "users": [
            {**consumer._asdict(), **observed_json(value.observed), **_verdict_json(value.verdict)}
            for consumer, value in row.users.items()
        ],
        "skipped": [_skip_json(consumer, skip) for consumer, skip in row.skips],
    }


def _skip_json(consumer: Consumer, skip: Skipped) -> dict[str, object]:
    return {
        "stack": consumer.key,
        "nested": list(skip.path),
        "file": shown(skip.at.file),
        "line": skip.at.line,
        "reference": skip.reference,
        "cause": skip.cause.name.lower(),
        "reason": skip.reason,
    }


def _verdict_json(verdict: Verdict) -> dict[str, str]:
    return {"state": verdict.state, "note": verdict.note, "fix": verdict.fix}
