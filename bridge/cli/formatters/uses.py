"""What `uses` found, as text, JSON or Markdown."""

from collections.abc import Iterator, Sequence

from bridge.cli import printing
from bridge.cli.printing import markdown_code, markdown_text, version_label
from bridge.estate.uses import TargetUses, UnreadKey, Use, ValueUses
from bridge.manifest import Target
from bridge.model.problems import Position, Problem, shown

_PINNED = {True: "yes", False: "no", None: "not known without a lock"}


def print_uses(found: Sequence[TargetUses], report: str) -> None:
    printing.print_problems("warning", (warning for uses in found for warning in uses.warnings))
    if report == "json":
        targets = [
            {
                **uses.target._asdict(),
                "values": list(map(_value_json, uses.values)),
                "unknown": list(map(_problem_json, uses.warnings)),
            }
            for uses in found
        ]
        printing.print_json({"targets": targets})
        return
    for uses in found:
        rows = [row for value in uses.values for row in _rows(value)]
        heading = f"{uses.target}: {printing.counted(len(uses.values), 'value')}"
        _print(heading, ("value", "read by", "at", "in", "pinned"), rows, report, code=(0, 2, 3))
        if report == "markdown" and uses.warnings:
            notes = "".join(f"- {markdown_text(warning.summary)}\n" for warning in uses.warnings)
            printing.say(f"Not worked out:\n\n{notes}")


def print_unused(unread: Sequence[UnreadKey], targets: Sequence[Target], report: str) -> None:
    printing.print_problems("warning", (doubt for key in unread for doubt in key.doubts))
    unused, unknown = [key for key in unread if not key.doubts], [key for key in unread if key.doubts]
    if report == "json":
        printing.print_json(
            {
                "targets": [target._asdict() for target in targets],
                "unused": list(map(_key_json, unused)),
                "unknown": [_key_json(key) | {"reasons": list(map(_problem_json, key.doubts))} for key in unknown],
            }
        )
        return
    rows = [
        (key.key + " (held)" * key.is_held, str(key.at), "might be read" if key.doubts else "unused")
        for key in (*unused, *unknown)
    ]
    envs = ", ".join(dict.fromkeys(target.env for target in targets))
    heading = f"{envs}: {printing.counted(len(unused), 'unused key')}"
    _print(heading + f", and {len(unknown)} that might be read" * bool(unknown), ("key", "at", "state"), rows, report)


def _print(
    heading: str, header: Sequence[str], rows: Sequence[Sequence[str]], report: str, code: Sequence[int] = (0, 1)
) -> None:
    """`code` are the columns that Markdown sets as code."""
    if report == "markdown":
        cells = ([(markdown_code if n in code else markdown_text)(cell) for n, cell in enumerate(row)] for row in rows)
        table = printing.markdown_table([name.capitalize() for name in header], cells) + "\n" if rows else None
        printing.say("\n".join(filter(None, (f"### {markdown_text(heading)}\n", table))))
        return
    printing.say(heading, bold=True)
    if rows:
        printing.print_table(header, rows)


def _rows(value: ValueUses) -> Iterator[tuple[str, ...]]:
    name = " ".join(filter(None, (value.key or str(value.address), version_label(value.version, None))))
    name += " (held)" * value.is_held + " (waiting)" * value.is_waiting
    if not value.uses:
        yield name, "nobody that is known" if value.doubts else "nobody", "", "", ""
    for use in value.uses:
        reader = " > ".join((str(use.reader), *use.path)) + "".join(f", through {script}" for script in use.through)
        yield name, reader, str(use.at), use.what, _PINNED[use.is_pinned] + (f": {use.reason}" if use.reason else "")


def _value_json(value: ValueUses) -> dict[str, object]:
    return {
        "key": value.key,
        "address": value.address and str(value.address),
        "version": value.version,
        "held": value.is_held,
        "publisher": value.publisher and str(value.publisher),
        "waiting": value.is_waiting,
        "complete": not value.doubts,
        "uses": list(map(_use_json, value.uses)),
    }


def _use_json(use: Use) -> dict[str, object]:
    return {
        **use.reader._asdict(),
        "nested": use.path,
        **_place_json(use.at),
        "how": use.how,
        "text": use.what,
        "through": use.through,
        "pinned": use.is_pinned,
        "reason": use.reason,
    }


def _key_json(key: UnreadKey) -> dict[str, object]:
    return {"key": key.key, **_place_json(key.at), "held": key.is_held}


def _problem_json(problem: Problem) -> dict[str, object]:
    return {**_place_json(problem.at), "message": problem.message}


def _place_json(at: Position | None) -> dict[str, object]:
    return {"file": at and shown(at.file), "line": at and at.line}
