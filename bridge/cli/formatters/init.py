"""Print what `init` found, and how the manifest compares with the repository's own files."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, fields
from pathlib import Path

from bridge.adoption.code_edits.query_blocks import MODULES_FOLDER
from bridge.adoption.code_edits.replacements import RootEdits, VersionArgument
from bridge.adoption.report import InitReport, StackReport
from bridge.adoption.verify.comparisons import Agreement, Comparison, has_agreement
from bridge.cli import printing
from bridge.cli.formatters.report_parts import Code, Heading, Items, Line, Part, Table, location, print_parts
from bridge.cli.printing import counted
from bridge.model.problems import shown
from bridge.terraform.lookups.find import KeepReason

_EXTERNAL = 'Without the module, a value is data.external.NAME.result["Key"], and its reference is ["Key.ref"]:'
_TYPES = (
    "Each of `values` is text, and Terraform does not mask it. A SecureString or a `sensitive` key has none. For an"
    " output that is a list use `lists`, and for a map jsondecode()."
)


def print_report(adoption: InitReport, comparisons: Sequence[Comparison], report: str, *, written: bool) -> None:
    if report == "json":
        printing.print_json(_data(adoption) | {"verify": _comparisons_data(comparisons)})
    else:
        with redirect_stdout(sys.stdout if written else sys.stderr):
            parts = [*_summary(adoption, comparisons, written), *_differences(comparisons), *_detail(adoption)]
            print_parts([*parts, *_left(adoption)], report)


def _summary(adoption: InitReport, comparisons: Sequence[Comparison], written: bool) -> Iterator[Part]:
    yield Heading(f"Wrote {shown(adoption.path)}" if written else "Wrote nothing")
    counts = {
        "environment": len(adoption.targets),
        "key": adoption.keys,
        "stack": len(adoption.stacks),
        "root": sum(bool(root.keys) for root in adoption.roots),
    }
    yield ", ".join(counted(count, noun) for noun, count in counts.items()) + "."
    if waiting := sum(not stack.environments for stack in adoption.stacks):
        yield f"{counted(waiting, 'stack')} cannot be generated in any environment until you give what is listed below."
    if (lookups := adoption.lookups).found:
        blanks = f" For {lookups.with_blanks} of them, fill in the blank `vars` first." * bool(lookups.with_blanks)
        yield f"Converted {lookups.converted} of {counted(lookups.found, 'Terraform look-up')}.{blanks}"
    yield _verify_summary(comparisons)
    if adoption.left:
        yield f"{counted(len(adoption.left), 'item')} left for you, at the end of this report."
    if written:
        yield Heading(f"Next, review {'each TODO in ' * ('TODO:' in adoption.manifest)}it, and run")
        yield Code("\n".join(_next_commands(adoption)), "sh")


def _next_commands(adoption: InitReport) -> list[str]:
    manifest = [] if adoption.path.parent == Path.cwd() else ["--manifest", _argument(adoption.path)]
    lines = ["lock --all", *["generate-params --all"] * bool(adoption.stacks), "status --all", "lint"]
    commands = [shlex.join(["parambridge", *line.split(), *manifest]) for line in lines]
    return [*_modules_commands(adoption)[:1], *commands][:3]


def _left(adoption: InitReport) -> Iterator[Part]:
    groups: dict[KeepReason | None, dict[str, list[str]]] = {reason: {} for reason in (None, *adoption.lookups.reasons)}
    for problem, reason in adoption.left.items():
        groups.setdefault(reason, {}).setdefault(problem.fix or "", []).append(problem.summary)
    for reason, by_fix in groups.items():
        if count := sum(map(len, by_fix.values())):
            yield Heading(f"Not converted, because {reason.value} ({count})" if reason else f"Left for you ({count})")
            yield from (Items(by_fix[fix], fix) for fix in sorted(by_fix, key=lambda fix: -len(by_fix[fix])))


def _detail(adoption: InitReport) -> Iterator[Part]:
    if adoption.shared:
        yield Heading("Read by both tools (where drift comes from)")
        rows = [
            (shared.key, shared.source, ", ".join(f"{reader.consumer} ({reader.at})" for reader in shared.readers))
            for shared in adoption.shared
        ]
        yield Table(("key", "source", "read by"), rows)
    if adoption.stacks:
        yield Heading("Stacks")
        header = ("stack", "template", "environments", "parameter files")
        yield Table(header, list(map(_stack_row, adoption.stacks)))
    roots = [root for root in adoption.roots if root.keys]
    for root in roots:
        yield from _root(root)
    if roots:
        yield Heading("In every root")
        for command in _modules_commands(adoption):
            yield Line(f"Run `{command}` once, to make the folder that `source` names.")
        yield from (_TYPES, _EXTERNAL, Code(roots[0].external_block or ""))


def _stack_row(stack: StackReport) -> tuple[str, ...]:
    files = ", ".join(f"{shown(path)} ({env or 'all'})" for path, env in stack.files.items())
    return stack.name, shown(stack.template), ", ".join(stack.environments) or "none yet", files


def _argument(path: Path) -> str:
    return f"./{text}" if (text := shown(path)).startswith("-") else text


def _modules_command(folder: Path) -> str:
    return shlex.join(["parambridge", "modules", _argument(folder)])


def _modules_commands(adoption: InitReport) -> list[str]:
    return list(dict.fromkeys(_modules_command(root.modules_folder) for root in adoption.roots if root.modules_folder))


def _root(root: RootEdits) -> Iterator[Part]:
    yield Heading(f"Root {root.name}: paste this into a .tf file in {shown(root.folder)}/")
    yield Code(root.module_block or "")
    for folder, text in root.unit_inputs.items():
        yield from (Line(f"Add this to the `inputs` of the unit {shown(folder)}:"), Code(text))
    if root.replacements:
        notes = dict.fromkeys(row.note for row in root.replacements if row.note)
        numbers = {note: number for number, note in enumerate(notes, 1)}
        rows = [
            (
                str(row.at),
                row.old,
                row.new or ("(stays: a secret)" if row.is_secret_value else "(stays)"),
                f"[{numbers[row.note]}]" if row.note else "",
            )
            for row in root.replacements
        ]
        yield Table(("at", "old", "new", "note"), rows)
        yield from (f"[{number}] {note}" for note, number in numbers.items())
    if root.pins:
        yield "Keep these, and set the argument, so that they read the locked version:"
        pins = [(str(pin.at), pin.data_source, f"{pin.argument} = {pin.value}", pin.note or "") for pin in root.pins]
        yield Table(("at", "data source", "argument", "note"), pins)
    if root.deletions:
        yield f"Then delete {', '.join(dict.fromkeys(f'`{block.address}`' for block in root.deletions))}."


def _data(adoption: InitReport) -> dict[str, object]:
    return {
        "manifest": shown(adoption.path),
        "environments": adoption.targets,
        "shared": [
            {
                "key": shared.key,
                "source": shared.source,
                "readers": [
                    {"kind": reader.consumer.kind, "name": reader.consumer.key, **location(reader.at)}
                    for reader in shared.readers
                ],
            }
            for shared in adoption.shared
        ],
        "stacks": [
            {
                "name": stack.name,
                "template": shown(stack.template),
                "environments": stack.environments,
                "parameter_files": [{"file": shown(path), "env": env} for path, env in stack.files.items()],
            }
            for stack in adoption.stacks
        ],
        "roots": list(map(_root_data, adoption.roots)),
        "modules_command": _modules_command(adoption.path.parent / MODULES_FOLDER),
        "next": _next_commands(adoption),
        "lookups": {
            **asdict(adoption.lookups),
            "reasons": {reason.name.lower(): count for reason, count in adoption.lookups.reasons.items()},
        },
        "left": [
            {**location(problem.at), "message": problem.message, "fix": problem.fix, "reason": why and why.name.lower()}
            for problem, why in adoption.left.items()
        ],
    }


def _root_data(root: RootEdits) -> dict[str, object]:
    return {
        "name": root.name,
        "dir": shown(root.folder),
        "keys": root.keys,
        "module_block": root.module_block,
        "external_block": root.external_block,
        "replacements": [
            {**location(row.at), "old": row.old, "new": row.new, "secret_value": row.is_secret_value, "note": row.note}
            for row in root.replacements
        ],
        "pins": [location(pin.at) | _fields(pin) for pin in root.pins],
        "deletions": [{**location(block.at), "data_source": block.address} for block in root.deletions],
        "unit_inputs": {shown(folder): text for folder, text in root.unit_inputs.items()},
        "modules_command": root.modules_folder and _modules_command(root.modules_folder),
    }


def print_comparisons(comparisons: Sequence[Comparison], report: str) -> None:
    if report == "json":
        printing.print_json({"verify": _comparisons_data(comparisons)})
    else:
        found = list(_differences(comparisons))
        otherwise = "No difference found" if has_agreement(comparisons) else "Nothing could be compared"
        verdict = Heading("The manifest differs from your files" if found else otherwise)
        print_parts([verdict, _verify_summary(comparisons), *found, *_not_compared(comparisons)], report)


def _verify_summary(comparisons: Sequence[Comparison]) -> str:
    counts = Counter(row.outcome for row in comparisons)
    same, differ, unknown = (counts[agreement] for agreement in (Agreement.SAME, Agreement.DIFFERS, Agreement.UNKNOWN))
    return f"Values in all targets, against your files: {same} the same, {differ} different, {unknown} not compared."


def _differences(comparisons: Sequence[Comparison]) -> Iterator[Part]:
    if found := [row for row in comparisons if row.outcome is Agreement.DIFFERS]:
        yield Heading(f"Different from your files ({len(found)})")
        rows = [(*_subject(row), row.in_files or "", row.in_manifest or "", row.reason or "") for row in found]
        yield Table(("at", "of", "target", "name", "your files", "the manifest", "note"), rows)


def _not_compared(comparisons: Sequence[Comparison]) -> Iterator[Part]:
    if found := [row for row in comparisons if row.outcome is Agreement.UNKNOWN]:
        yield Heading(f"Not compared ({len(found)})")
        yield Table(("at", "of", "target", "name", "why"), [(*_subject(row), row.reason or "") for row in found])


def _subject(row: Comparison) -> tuple[str, ...]:
    target = "/".join(filter(None, (row.env, row.region))) or "all"
    return str(row.at or ""), f"{row.kind} {row.consumer}", target, row.name


def _comparisons_data(comparisons: Sequence[Comparison]) -> dict[str, object]:
    counts = Counter(row.outcome for row in comparisons)
    rows = [_fields(row) | {"outcome": row.outcome.value} | location(row.at) for row in comparisons]
    return {**{outcome.value: counts[outcome] for outcome in Agreement}, "rows": rows}


def _fields(record: Comparison | VersionArgument) -> dict[str, object]:
    """A record's fields but its position, in their order."""
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name != "at"}
