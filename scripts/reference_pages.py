"""Write the marked parts of docs/reference/commands.md and manifest.md from the code.

Run it after changing a command's help or a field of the manifest: .venv/bin/python scripts/reference_pages.py
"""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from bridge.cli.group import parambridge
from bridge.cli.options import target_options
from bridge.cli.printing import markdown_block, markdown_code, markdown_table
from bridge.manifest.field_types import Section
from bridge.manifest.json_schema import json_schema
from bridge.manifest.sections import Environment, RootSection, StackSection, StateSection
from bridge.manifest.specs import SPECS, AwsSpec, Decodable, Defaultable

FOLDER = Path(__file__).resolve().parents[1] / "docs/reference"
_PART = re.compile(r"(?s)(<!-- scripts/reference_pages\.py writes: (.+?) -->\n).*?(<!-- end -->)")
_TYPES = {"string": "text", "boolean": "true or false", "integer": "number", "array": "list", "object": "mapping"}


def render(name: str, page: str) -> str:
    parts = PAGES[name]()
    if odd := parts.keys() ^ {match[2] for match in _PART.finditer(page)}:
        raise SystemExit(f"{name} must have one marked place for each part, and no other. See to: {sorted(odd)}")
    return _PART.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n\n{match[3]}", page)


def commands(group: click.Group = parambridge, prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    """Each command with the words that run it, and after a group its own commands."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        assert command
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")


def _command_parts() -> dict[str, str]:
    shared = click.command("shared")(target_options(lambda where: None)).params
    found = dict(commands())
    rows = [(f"[`{name}`](#{name.replace(' ', '-')})", _paragraphs(command)[0]) for name, command in found.items()]
    return {
        "all commands": markdown_table(("Command", "What it does"), rows),
        "target options": _option_table(shared),
        **{name: _command(name, command, shared) for name, command in found.items()},
    }


def _command(name: str, command: click.Command, shared: list[click.Parameter]) -> str:
    parts = [_paragraph(text) for text in _paragraphs(command)]
    pieces = command.collect_usage_pieces(click.Context(command))
    if any(isinstance(param, click.Argument) for param in command.params):
        parts.insert(1, f"Usage: `parambridge {name} {' '.join(pieces)}`")
    options = [param for param in command.params if isinstance(param, click.Option) and not param.hidden]
    if (names := {option.name for option in shared}) <= {option.name for option in options}:
        options = [option for option in options if option.name not in names]
        parts.append("It takes the [target options](#choosing-targets), and these:")
    return "\n\n".join([*parts, *([_option_table(options)] if options else [])])


def _paragraphs(command: click.Command) -> list[str]:
    return inspect.cleandoc(command.help or "").split("\n\n")


def _paragraph(text: str) -> str:
    if not text.startswith("\b"):  # click's mark for lines that it must not wrap
        return textwrap.fill(_prose(" ".join(text.split())), 120, break_on_hyphens=False)
    _, title, lines = text.split("\n", 2)
    is_example = title.startswith("Example")
    block = markdown_block(textwrap.dedent(lines), "sh" if is_example else "text")
    return block if is_example else f"{title}\n\n{block}"


def _option_table(options: Iterable[click.Parameter]) -> str:
    rows = []
    for option in options:
        assert isinstance(option, click.Option)
        usage = ", ".join(option.opts) + (f" {option.metavar}" if option.metavar else "")
        text = _prose(option.help or "")
        if isinstance(option.type, click.Choice):
            text += f" The choices are {_listed(option.type.choices)}."
        rows.append((markdown_code(usage), text))
    return markdown_table(("Option", "Meaning"), rows)


def _prose(text: str) -> str:
    """Options and environment variables become code, unless they are code already."""
    return re.sub(
        r"(`[^`]*`)|(--[a-z][a-z-]*)|\$([A-Z_]+)", lambda match: match[1] or f"`{match[2] or match[3]}`", text
    )


def _listed(words: Iterable[str]) -> str:
    *others, last = (f"`{word}`" for word in words)
    return f"{', '.join(others)} and {last}" if others else last


def _manifest_parts() -> dict[str, str]:
    schema = json_schema()
    groups = (AwsSpec, Decodable, Defaultable)
    shared = [name for group in groups for name in group.model_fields]
    top = [(f"`{name}`", _takes(field), field["description"]) for name, field in schema["properties"].items()]
    sections = {"environment": Environment, "stack": StackSection, "root": RootSection, "state": StateSection}
    parts = {"top level": _field_table(top), **{name: _field_table(_rows(model)) for name, model in sections.items()}}
    parts["shared fields"] = _field_table([row for group in groups for row in _rows(group)])
    for kind, spec in SPECS.items():
        own = [kind, *(name for name in spec.model_fields if name not in (kind, *shared))]
        others = [name for name in shared if name in spec.model_fields]
        also = f"\n\nIt [also takes](#fields-that-sources-share) {_listed(others)}." if others else ""
        parts[kind] = _field_table(_rows(spec, own)) + also
    return parts


def _rows(section: type[Section], names: Iterable[str] = ()) -> Iterator[tuple[str, str, str]]:
    described = section.model_json_schema()["properties"]
    for name in names or section.model_fields:
        field = section.model_fields[name]
        if described[name].get("deprecated"):
            continue
        yield (
            f"`{name}`",
            _takes(described[name]) + (", required" * field.is_required()),
            described[name]["description"],
        )


def _field_table(rows: Iterable[tuple[str, str, str]]) -> str:
    return markdown_table(("Field", "Type", "Meaning"), rows)


def _takes(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_takes(member) for member in schema["anyOf"] if member.get("type") != "null")
    if "enum" in schema:
        return " or ".join(f"`{choice}`" for choice in schema["enum"])
    if "$ref" in schema:
        return "mapping"
    main = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    return _TYPES.get(main, main)


PAGES = {"commands.md": _command_parts, "manifest.md": _manifest_parts}

if __name__ == "__main__":
    for name in PAGES:
        (FOLDER / name).write_bytes(render(name, (FOLDER / name).read_text(encoding="utf-8")).encode())
