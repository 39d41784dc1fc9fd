"""Print what `init` found."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from bridge.adoption.report import Adoption
from bridge.adoption.roots.queries import MODULES_FOLDER
from bridge.adoption.roots.report import RootReport
from bridge.adoption.verify.comparisons import Comparison
from bridge.cli import printing
from bridge.cli.formatters.init_verify import comparisons_data, differences, summary
from bridge.cli.formatters.report_parts import Code, Heading, Items, Line, Part, Table, location, print_parts
from bridge.cli.printing import counted
from bridge.model.problems import shown
from bridge.terraform.lookups.reasons import Reason

_EXTERNAL = 'Without the module, a value is data.external.NAME.result["Key"], and its reference is ["Key.ref"]:'
_TYPES = (
    "Each of `values` is text, and Terraform does not mask it. A SecureString or a `sensitive` key has none. For an"
    " output that is a list use `lists`, and for a map jsondecode()."
)


def print_report(adoption: Adoption, comparisons: Sequence[Comparison], report: str, *, written: bool) -> None:
    if report == "json":
        printing.print_json(_data(adoption) | {"verify": comparisons_data(comparisons)})
    else:
        with redirect_stdout(sys.stdout if written else sys.stderr):
            parts = [*_summary(adoption, comparisons, written), *differences(comparisons), *_detail(adoption)]
            print_parts([*parts, *_left(adoption)], report)


def _summary(adoption: Adoption, comparisons: Sequence[Comparison], written: bool) -> Iterator[Part]:
    yield Heading(f"Wrote {shown(adoption.path)}" if written else "Wrote nothing")
    counts = {
        "environment": len(adoption.targets),
        "key": adoption.keys,
        "stack": len(adoption.stacks),
        "root": sum(bool(root.keys) for root in adoption.roots),
    }
    yield ", ".join(counted(count, noun) for noun, count in counts.items()) + "."
    if waiting := sum(not each.environments for each in adoption.stacks):
        yield f"{counted(waiting, 'stack')} cannot be generated in any environment until you give what is listed below."
    if (lookups := adoption.lookups).found:
        blanks = f" For {lookups.with_blanks} of them, fill in the blank `vars` first." * bool(lookups.with_blanks)
        yield f"Converted {lookups.converted} of {counted(lookups.found, 'Terraform look-up')}.{blanks}"
    yield summary(comparisons)
    if adoption.left:
        yield f"{counted(len(adoption.left), 'item')} left for you, at the end of this report."
    if written:
        yield Heading(f"Next, review {'each TODO in ' * ('TODO:' in adoption.manifest)}it, and run")
        yield Code("\n".join(_next_commands(adoption)), "sh")


def _next_commands(adoption: Adoption) -> list[str]:
    manifest = [] if adoption.path.parent == Path.cwd() else ["--manifest", _argument(adoption.path)]
    lines = ["lock --all", *["generate-params --all"] * bool(adoption.stacks), "status --all", "lint"]
    commands = [shlex.join(["parambridge", *line.split(), *manifest]) for line in lines]
    return [*_modules_commands(adoption)[:1], *commands][:3]


def _left(adoption: Adoption) -> Iterator[Part]:
    groups: dict[Reason | None, dict[str, list[str]]] = {reason: {} for reason in (None, *adoption.lookups.reasons)}
    for problem, reason in adoption.left.items():
        groups.setdefault(reason, {}).setdefault(problem.fix or "", []).append(problem.summary)
    for reason, by_fix in groups.items():
        if count := sum(map(len, by_fix.values())):
            yield Heading(f"Not converted, because {reason.value} ({count})" if reason else f"Left for you ({count})")
            yield from (Items(by_fix[fix], fix) for fix in sorted(by_fix, key=lambda fix: -len(by_fix[fix])))


def _detail(adoption: Adoption) -> Iterator[Part]:
    if adoption.shared:
        yield Heading("Read by both tools (where drift comes from)")
        rows = [
            (each.key, each.source, ", ".join(f"{one} ({one.at})" for one in each.readers)) for each in adoption.shared
        ]
        yield Table(("key", "source", "read by"), rows)
    if adoption.stacks:
        yield Heading("Stacks")
        header = ("stack", "template", "environments", "parameter files")
        stacks = [
            (
                each.name,
                shown(each.template),
                ", ".join(each.environments) or "none yet",
                ", ".join(f"{shown(path)} ({env or 'all'})" for path, env in each.files.items()),
            )
            for each in adoption.stacks
        ]
        yield Table(header, stacks)
    roots = [root for root in adoption.roots if root.keys]
    for root in roots:
        yield from _root(root)
    if roots:
        yield Heading("In every root")
        for command in _modules_commands(adoption):
            yield Line(f"Run `{command}` once, to make the folder that `source` names.")
        yield from (_TYPES, _EXTERNAL, Code(roots[0].external_block or ""))


def _argument(path: Path) -> str:
    return f"./{text}" if (text := shown(path)).startswith("-") else text


def _modules_command(folder: Path) -> str:
    return shlex.join(["parambridge", "modules", _argument(folder)])


def _modules_commands(adoption: Adoption) -> list[str]:
    return list(dict.fromkeys(_modules_command(root.modules_folder) for root in adoption.roots if root.modules_folder))


def _root(root: RootReport) -> Iterator[Part]:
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
        yield f"Then delete {', '.join(dict.fromkeys(f'`{each.data_source}`' for each in root.deletions))}."


def _data(adoption: Adoption) -> dict[str, object]:
    return {
        "manifest": shown(adoption.path),
        "environments": adoption.targets,
        "shared": [
            {
                "key": each.key,
                "source": each.source,
                "readers": [{"kind": one.kind.value, "name": one.name, **location(one.at)} for one in each.readers],
            }
            for each in adoption.shared
        ],
        "stacks": [
            {
                "name": each.name,
                "template": shown(each.template),
                "environments": each.environments,
                "parameter_files": [{"file": shown(path), "env": env} for path, env in each.files.items()],
            }
            for each in adoption.stacks
        ],
        "roots": [
            {
                "name": each.name,
                "dir": shown(each.folder),
                "keys": each.keys,
                "module_block": each.module_block,
                "external_block": each.external_block,
                "replacements": [
                    {
                        **location(row.at),
                        "old": row.old,
                        "new": row.new,
                        "secret_value": row.is_secret_value,
                        "note": row.note,
                    }
                    for row in each.replacements
                ],
                "pins": [
                    {
                        **location(pin.at),
                        "data_source": pin.data_source,
                        "argument": pin.argument,
                        "value": pin.value,
                        "note": pin.note,
                    }
                    for pin in each.pins
                ],
                "deletions": [{**location(one.at), "data_source": one.data_source} for one in each.deletions],
                "unit_inputs": {shown(folder): text for folder, text in each.unit_inputs.items()},
                "modules_command": each.modules_folder and _modules_command(each.modules_folder),
            }
            for each in adoption.roots
        ],
        "modules_command": _modules_command(adoption.path.parent / MODULES_FOLDER),
        "next": _next_commands(adoption),
        "lookups": {
            "found": adoption.lookups.found,
            "named": adoption.lookups.named,
            "converted": adoption.lookups.converted,
            "with_blanks": adoption.lookups.with_blanks,
            "reasons": {reason.name.lower(): count for reason, count in adoption.lookups.reasons.items()},
        },
        "left": [
            {**location(each.at), "message": each.message, "fix": each.fix, "reason": reason and reason.name.lower()}
            for each, reason in adoption.left.items()
        ],
    }
