"""Read a folder of Terraform or OpenTofu code as those tools do."""

import os
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from bridge.document import read_bytes, read_text
from bridge.model.problems import BridgeError, Position, Problem, error
from bridge.terraform.hcl.json_syntax import parse_json_syntax
from bridge.terraform.hcl.lazy_file import parse_lazily
from bridge.terraform.hcl.native_syntax import nested_too_deeply, parse_native
from bridge.terraform.hcl.nodes import Block, LazyAttributes, literal_text

_CODE_FILE = re.compile(r"(?P<stem>[^.].*)\.(?P<tool>tf|tofu)(?P<json>\.json)?")
_LOADED_ALWAYS = re.compile(r"(terraform|.*\.auto)\.tfvars(\.json)?")
BACKEND_KINDS = {"backend", "cloud"}
_UNIQUE_KINDS = ("variable", "data", "resource", "module", "output")


@dataclass(frozen=True, kw_only=True, eq=False)
class Module:
    """One folder's blocks, with override files merged in. Each `locals` block holds one name."""

    folder: Path
    blocks: tuple[Block, ...]
    problems: tuple[Problem, ...]  # files that were left out, and blocks that were declared twice
    files: Mapping[Path, Sequence[Block] | BridgeError] = field(default_factory=dict)  # as they were before the merge
    faults: list[Problem] = field(default_factory=list)  # the syntax errors of the expressions that were read so far

    def of_kind(self, kind: str) -> list[Block]:
        return [*self._by_kind.get(kind, ())]

    @cached_property
    def _by_kind(self) -> dict[str, list[Block]]:
        found: dict[str, list[Block]] = {}
        for block in self.blocks:
            found.setdefault(block.kind, []).append(block)
        return found

    @cached_property
    def declared(self) -> dict[tuple[str, ...], Block]:
        """The blocks by kind and labels."""
        return {(block.kind, *block.labels): block for block in self.blocks}

    def called_folder(self, call: Block) -> Path | None:
        """The folder that one of its `module` blocks names. None for a remote module."""
        source = literal_text(call.attributes.get("source")) or ""
        is_local = len(call.labels) == 1 and source.startswith(("./", "../", "/")) and "\0" not in source
        return Path(os.path.normpath(self.folder / source)) if is_local else None


def is_code_file(name: str) -> bool:
    return bool(_CODE_FILE.fullmatch(name))


def is_loaded_always(name: str) -> bool:
    """Whether Terraform loads a file of this name without -var-file."""
    return bool(_LOADED_ALWAYS.fullmatch(name))


def load_order(name: str) -> tuple[bool, str]:
    """Sorts the files that are always loaded as Terraform does: each overrides those before it."""
    return ".auto." in name, name


def code_files(folder: Path, *, named_at: Position | None = None, hidden: bool = False) -> list[Path]:
    """The code files, sorted. As in OpenTofu, `x.tofu` hides `x.tf`; `hidden` gives those files instead."""
    try:
        names = {path.name for path in folder.iterdir() if not path.is_dir()}
    except OSError as cause:
        raise error(f"cannot read {Position(folder)}: {cause.strerror}", at=named_at, fix="check the path") from None
    return [
        folder / name
        for name in sorted(names)
        if (match := _CODE_FILE.fullmatch(name))
        and hidden == (match["tool"] == "tf" and f"{match['stem']}.tofu{match['json'] or ''}" in names)
    ]


def read_file(path: Path, *, only_variables: bool = False) -> Block:
    """The whole file, parsed at once."""
    text = _text_of(path)
    if not only_variables:
        return _parsed_once(text, path)
    # UTF-16 has NULs in the word, and JSON may have escapes.
    if not any(sign in text for sign in ("variable", "\0", "\\u00")):
        return Block(kind="", attributes={}, at=Position(path))
    return parse_file(text, path, only_variables=True)


@lru_cache(maxsize=4096)
def _parsed_once(text: str, path: Path) -> Block:
    """Many units include one file, and many roots look at one .tfvars file."""
    return parse_file(text, path)


def _text_of(path: Path) -> str:
    """Terraform takes any bytes in a comment, so the parser decides whether the file is UTF-8."""
    return read_text(path) if path.suffix == ".json" else read_bytes(path).decode("utf-8-sig", "surrogateescape")


def parse_file(text: str, path: Path, *, only_variables: bool = False, faults: list[Problem] | None = None) -> Block:
    """Code or variable values, in the syntax that the file's name says. With `faults`, see `parse_lazily`."""
    try:
        if path.suffix == ".json":
            is_tfvars = path.name.endswith(".tfvars.json")
            return parse_json_syntax(text, path, is_tfvars=is_tfvars, only_variables=only_variables)
        # Terraform refuses such a file, or takes all of it for its first comment.
        if "\r" in (lines := text.rstrip()) and "\n" not in lines:
            message = "its lines end in a carriage return alone, so Terraform reads it as one line"
            raise error(message, at=Position(path, 1), fix="save it with LF or CRLF line ends")
        lazy = None if faults is None else parse_lazily(text, path, faults)
        return lazy or parse_native(text, path, only_variables=only_variables)
    except RecursionError:
        raise nested_too_deeply(path) from None


def read_module(
    folder: Path, *, named_at: Position | None = None, only_variables: bool = False, without: Container[Path] = ()
) -> Module:
    """An unreadable file becomes one of its problems."""
    files: dict[Path, Sequence[Block] | BridgeError] = {}
    faults: list[Problem] = []
    for path in (path for path in code_files(folder, named_at=named_at) if path not in without):
        try:
            if only_variables:
                files[path] = read_file(path, only_variables=True).of_kind("variable")
            else:
                files[path] = parse_file(_text_of(path), path, faults=faults).blocks
        except BridgeError as cause:
            files[path] = cause
    return replace(merged_module(folder, files), faults=faults)


def read_modules(paths: Iterable[Path], *, without: Container[Path]) -> dict[Path, Module]:
    """The module of each folder that has code among the paths."""
    folders = dict.fromkeys(path.parent for path in paths if is_code_file(path.name))
    return {folder: read_module(folder, without=without) for folder in folders}


def merged_module(folder: Path, files: Mapping[Path, Sequence[Block] | BridgeError]) -> Module:
    """The module that these files make together. `files` is in the order of their names."""
    problems: list[Problem] = []
    blocks: dict[object, Block] = {}
    for path in sorted(files, key=is_override):
        if isinstance(found := files[path], BridgeError):
            problems += found.problems
            continue
        for block in _with_single_locals(found):
            identity = _identity(block)
            if (first := blocks.get(identity)) is None:
                blocks[identity] = block
            elif is_override(path):
                blocks[identity] = _overridden(first, block)
            elif block.kind in _UNIQUE_KINDS:
                message = f"{block.kind} {'.'.join(block.labels)} is already declared at {first.at}"
                problems.append(Problem(message=message, at=block.at, fix="keep one"))
            else:
                blocks[block] = block
    return Module(folder=folder, blocks=tuple(blocks.values()), problems=tuple(problems), files=files)


def is_override(path: Path) -> bool:
    match = _CODE_FILE.fullmatch(path.name)
    return match is not None and (match["stem"] == "override" or match["stem"].endswith("_override"))


def _with_single_locals(blocks: Iterable[Block]) -> Iterable[Block]:
    for block in blocks:
        attributes = block.attributes
        if block.kind != "locals":
            yield block
        elif isinstance(attributes, LazyAttributes):
            for name in attributes:
                one, at = attributes.only(name)
                yield Block(kind="locals", labels=(name,), attributes=one, at=at)
        else:
            for name, value in attributes.items():
                yield Block(kind="locals", labels=(name,), attributes={name: value}, at=value.at)


def _identity(block: Block) -> object:
    if block.kind == "terraform":  # an override's backend replaces the backend, in whichever block that stands
        return block.kind, any(inner.kind in BACKEND_KINDS for inner in block.blocks)
    alias = block.attributes.get("alias") if block.kind == "provider" else None
    return block.kind, block.labels, alias and alias.source.strip('"')


def _overridden(first: Block, override: Block) -> Block:
    replaced = {block.kind for block in override.blocks} - {"lifecycle"}  # that one is merged by its arguments
    if replaced & BACKEND_KINDS:
        replaced |= BACKEND_KINDS
    kept = tuple(block for block in first.blocks if block.kind not in replaced)
    return replace(first, attributes={**first.attributes, **override.attributes}, blocks=kept + override.blocks)
