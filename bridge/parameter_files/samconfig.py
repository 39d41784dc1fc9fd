"""Read one section of a samconfig, and write a samconfig.toml."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge import document as nodes
from bridge.document import Document, Node
from bridge.document.nodes import is_null, members
from bridge.model.paths import relative_path
from bridge.model.problems import error, nearest
from bridge.parameter_files.model import Data, Destination, FileContent
from bridge.parameter_files.node_values import data_of, place_in, text_in
from bridge.parameter_files.sam_overrides import OverridesReader, ReadDocument, in_working_folder, override_item

Table = dict[str, Data]

DEFAULT_SECTION = "default"  # the section that SAM CLI reads without --config-env
_PATHS = ("base_dir", "cache_dir", "container_env_var_file", "manifest")
# The output has its own. With no template and no build_dir, `sam deploy` takes what `sam build` wrote last.
_NOT_CARRIED = ("parameter_overrides", "stack_name", "template", "template_file", "build_dir")
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_NEEDS_ESCAPE = re.compile(r'[^ -~]|["\\]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


@dataclass(frozen=True, kw_only=True, slots=True)
class SamDeployment:
    section: str
    stack_name: str
    region: str
    template: Path  # the samconfig stands beside it
    capabilities: Sequence[str]  # those that the templates need
    has_images: bool


def is_samconfig(document: Document) -> bool:
    sections = members(document.root).values()
    has_commands = any(
        "parameters" in members(command) for section in sections for command in members(section).values()
    )
    return has_commands or document.path.stem == "samconfig"


def sam_destinations(document: Document) -> list[Destination]:
    found = []
    for section in _sections(document):
        deploy = _options(document, section, "deploy")
        tables = (deploy, _options(document, section, "build"), _options(document, DEFAULT_SECTION, "build"))
        templates = (text_in(table.get(name)) for table in tables for name in ("template_file", "template"))
        found.append(
            Destination(
                at=document.at(next(iter(deploy.values()))),
                section=section,
                templates=tuple(filter(None, templates)),
                region=text_in(deploy.get("region")),
            )
        )
    return found


def read_samconfig(document: Document, section: str, read: ReadDocument, folders: tuple[Path, ...] = ()) -> FileContent:
    """Read one section of a samconfig. `folders` are the template's and the manifest's."""
    folders = _working_folders(document.path, folders)
    sections = _sections(document)
    if section not in sections:
        meant = nearest(section, sections) or next(iter(sections), None)
        known = f"; it has {', '.join(sections[:20])}" if sections else ""
        raise error(
            f"there is no section {section} with deploy or global parameters{known}",
            at=document.at(document.root),
            fix=f"add [{section}.deploy.parameters]" + (f", or give the stack `config_env: {meant}`" if meant else ""),
        )
    deploy = _options(document, section, "deploy")
    overrides, name = deploy.get("parameter_overrides"), deploy.get("stack_name")
    if name and text_in(name) is None:
        raise error("stack_name must be text", at=document.at(name), fix="write the stack's name in quotes")
    return FileContent(
        settings=OverridesReader(read).settings(document, overrides, folders) if overrides else {},
        format="samconfig",
        stack_name=text_in(name),
        place=place_in(document, deploy),
        carried={
            "deploy": _carried(document, deploy, folders),
            "build": _carried(document, _options(document, section, "build"), folders),
            "default_build": _carried(document, _options(document, DEFAULT_SECTION, "build"), folders),
        },
    )


def carried_table(carried: Mapping[str, Data], name: str) -> Table:
    return dict(table) if isinstance(table := carried.get(name), dict) else {}


def render_samconfig(parameters: Mapping[str, str], carried: Mapping[str, Data], deployment: SamDeployment) -> bytes:
    ours: Table = {
        "region": deployment.region,
        "parameter_overrides": [override_item(name, value) for name, value in parameters.items()],
    }
    deploy = {"stack_name": deployment.stack_name, **_completed(carried_table(carried, "deploy"), deployment), **ours}
    for_build: Table = {"template": deployment.template.name, **ours}
    build = carried_table(carried, "build")
    tables = {
        (deployment.section, "deploy"): deploy,
        (deployment.section, "build"): build | for_build,
        (DEFAULT_SECTION, "build"): build | carried_table(carried, "default_build") | for_build,
    }
    lines = ["version = 0.1"]
    for (section, command), table in tables.items():
        lines += ["", f"[{_key(section)}.{command}.parameters]"]
        for name, data in table.items():
            if name == "parameter_overrides" and isinstance(data, list) and data:
                lines += [f"{name} = [", *(f"  {_toml(item, deployment.template.parent)}," for item in data), "]"]
            else:
                lines.append(f"{_key(name)} = {_toml(data, deployment.template.parent)}")
    return "".join(f"{line}\n" for line in lines).encode()


def _working_folders(path: Path, folders: tuple[Path, ...]) -> tuple[Path, ...]:
    """Return where SAM CLI may be run, which is where its paths start.

    By itself it finds only a samconfig in that folder.
    """
    if path.stem != "samconfig":
        return folders or (path.parent,)
    is_beside_template = not folders or os.path.realpath(folders[0]) == os.path.realpath(path.parent)
    return (path.parent,) if is_beside_template else (path.parent, *folders)


def _sections(document: Document) -> list[str]:
    return [name for name in members(document.root) if _options(document, name, "deploy")]


def _options(document: Document, section: str, command: str) -> dict[str, Node]:
    """A command's own option replaces the global one whole, `parameter_overrides` too."""
    commands = members(members(document.root).get(section))
    found: dict[str, Node] = {}
    for name in ("global", command):
        table = members(commands.get(name)).get("parameters")
        if table and not (isinstance(table, nodes.Mapping) or is_null(table)):
            message = f"{section}.{name}.parameters must be a table of options"
            raise error(message, at=document.at(table), fix="write each option by name")
        found |= members(table)
    return {name: node for name, node in found.items() if not is_null(node)}


def _carried(document: Document, options: Mapping[str, Node], folders: tuple[Path, ...]) -> Table:
    table = {name: data_of(node, typed=True) for name, node in options.items() if name not in _NOT_CARRIED}
    for name in _PATHS:
        if (text := text_in(options.get(name))) and not Path(text).is_absolute():
            table[name] = in_working_folder(text, folders, document.at(options[name]))
    return table


def _completed(deploy: Table, deployment: SamDeployment) -> Table:
    """Add what `sam deploy` would otherwise need a flag for."""
    if not deploy.get("s3_bucket"):
        deploy.setdefault("resolve_s3", True)
    if deployment.capabilities and not deploy.get("capabilities"):
        deploy["capabilities"] = " ".join(deployment.capabilities)
    if deployment.has_images and not (deploy.get("image_repository") or deploy.get("image_repositories")):
        deploy.setdefault("resolve_image_repos", True)
    return deploy


def _key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else _string(name)


def _string(text: str) -> str:
    """Write a TOML string in ASCII, since SAM CLI decodes the file by the machine's locale."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return _ESCAPES.get(match[0]) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")

    if '"' in text and "'" not in text and text.isascii() and text.isprintable():
        return f"'{text}'"
    return f'"{_NEEDS_ESCAPE.sub(escape, text)}"'


def _toml(data: Data, folder: Path) -> str:
    if isinstance(data, dict):
        return "{" + ", ".join(f"{_key(name)} = {_toml(value, folder)}" for name, value in data.items()) + "}"
    if isinstance(data, list):
        return "[" + ", ".join(_toml(item, folder) for item in data) + "]"
    if isinstance(data, Path):
        return _string(relative_path(data.resolve(), folder.resolve()))
    return _string(data) if isinstance(data, str) else str(data).lower()
