"""The folder that Terraform runs in: the code, then the unit's own files over it, then the generated ones."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from bridge.model.problems import Position, Problem
from bridge.terraform.evaluation.values import HclValue, UnknownValue
from bridge.terraform.hcl.module import Module, is_code_file, is_loaded_always, merged_module
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.terragrunt.config import UnitConfig
from bridge.terraform.terragrunt.generated_files import GeneratedFile, generated_files, unknown_provider
from bridge.terraform.terragrunt.scope import UnitFiles, is_file, joined
from bridge.terraform.terragrunt.source import CodeSource

_TOFU = re.compile(r"\.tofu(?=(\.json)?$)")


@dataclass(frozen=True, kw_only=True, eq=False)
class WorkingFolder:
    config: UnitConfig
    files: UnitFiles
    unit_folder: Path
    source: CodeSource

    def has(self, name: str) -> bool:
        return posixpath.normpath(name) in self._entries or self._on_disk(name) is not None

    def file(self, name: str, named_at: Position) -> Block | UnknownValue:
        """A variable file, by the path that Terraform is given."""
        match self._entries.get(posixpath.normpath(name)) or self._on_disk(name):
            case GeneratedFile(code=code) if code and code.is_whole:
                return code.file
            case GeneratedFile(at=at):
                return UnknownValue(f"it may be set in {name}, and the files do not tell what {at} makes of that")
            case Path() as path:
                return self.files.parsed(path, named_at)
        return self.files.unread(f"{name} does not exist", named_at, "check the path")

    @cached_property
    def loaded_always(self) -> dict[str, Block | UnknownValue]:
        """The variable files that Terraform loads with no -var-file."""
        return {name: self.file(name, self._at) for name in self._entries if is_loaded_always(name)}

    @cached_property
    def unnamed(self) -> list[GeneratedFile]:
        """Files that may have any name and any content."""
        return [file for file in self._generated if file.name is None]

    @cached_property
    def problems(self) -> list[Problem]:
        """The code that the unit adds, and that is not known."""
        found = [entry for name, entry in self._entries.items() if isinstance(entry, GeneratedFile) and _is_code(name)]
        partial = [file for file in found if not (file.code and file.code.is_whole) or "/" in str(file.name)]
        unread = {layer.at for layer in self.config.layers if isinstance(layer.file, UnknownValue)}
        problems = [
            Problem(message=f"{file.name or 'a generated file'} cannot be worked out in full", at=file.at)
            for file in (*self.unnamed, *partial)
            if file.at not in unread
        ]
        for name, file in self._added.items():
            if isinstance(file, UnknownValue) and isinstance(path := self._entries[name], Path):
                problems.append(Problem(message="the file is not read", at=Position(path)))
        return problems

    def module(self, code: Module) -> Module:
        kept = {name for name, entry in self._entries.items() if entry == self._own(name)}
        files = {path.name: blocks for path, blocks in code.files.items() if path.name in kept}
        files |= {name: file.blocks for name, file in self._added.items() if isinstance(file, Block)}
        hidden = {_TOFU.sub(".tf", name) for name in files if _TOFU.search(name)}
        result = merged_module(code.folder, {Path(name): files[name] for name in sorted(files) if name not in hidden})
        originals = {_origin(block): block for block in code.blocks}
        blocks = [_original(block, originals.get(_origin(block))) for block in result.blocks]
        if (self.problems or self.unnamed) and not any(map(_is_default_provider, blocks)):
            blocks.append(unknown_provider(self._at))
        return replace(result, blocks=tuple(blocks), problems=tuple(dict.fromkeys((*result.problems, *self.problems))))

    @property
    def _at(self) -> Position:
        return self.config.layers[-1].at

    @cached_property
    def _generated(self) -> list[GeneratedFile]:
        return list(generated_files(self.config))

    @cached_property
    def _folders(self) -> list[Path]:
        """The weakest first."""
        return [*dict.fromkeys(folder for folder in (self.source.code, self.unit_folder) if isinstance(folder, Path))]

    @cached_property
    def _entries(self) -> dict[str, Path | GeneratedFile]:
        entries: dict[str, Path | GeneratedFile] = {}
        for folder in self._folders:
            for name in next(os.walk(folder), ("", [], []))[2]:
                if not name.startswith("."):  # Terragrunt does not copy these
                    entries[name] = self._excluded(name) or folder / name
                elif self.source.package is None and is_loaded_always(name):
                    # With no source, older versions of Terragrunt make no copy, so Terraform loads it.
                    entries[name] = GeneratedFile(name=name, at=self._at)
        for generated in self._generated:
            if generated.name and generated.only_removes:
                entries.pop(generated.name, None)
            elif generated.name and not (generated.keeps_existing and generated.name in entries):
                entries[generated.name] = generated
        return entries

    def _excluded(self, name: str) -> GeneratedFile | None:
        """Whether `exclude_from_copy` holds depends on how it is merged, so a file that it may name is unknown."""
        for section in self.config.sections("terraform"):
            patterns = section.get("exclude_from_copy") or []
            if any(_may_match(name, pattern) for pattern in (patterns if isinstance(patterns, list) else [patterns])):
                return GeneratedFile(name=name, at=section.block.at)
        return None

    @cached_property
    def _added(self) -> dict[str, Block | UnknownValue]:
        """The code files that do not come from the code's own folder."""
        added: dict[str, Block | UnknownValue] = {}
        for name, entry in self._entries.items():
            if isinstance(entry, GeneratedFile) and entry.code and _is_code(name) and "/" not in name:
                added[name] = entry.code.file
            elif isinstance(entry, Path) and _is_code(name) and entry != self._own(name):
                added[name] = self.files.parsed(entry, self._at)
        return added

    def _own(self, name: str) -> Path:
        return self._folders[0] / name

    def _on_disk(self, name: str) -> Path | None:
        """A path that starts with `..` leaves the unit's files behind."""
        is_inside = not posixpath.normpath(name).startswith("..")
        paths = (joined(folder, name) for folder in (self._folders[::-1] if is_inside else self._folders[:1]))
        return next(filter(is_file, paths), None)


def _is_code(name: str) -> bool:
    return is_code_file(posixpath.basename(name))


def _may_match(name: str, pattern: HclValue) -> bool:
    if not isinstance(pattern, str) or "{" in pattern:
        return True
    last = pattern.rpartition("/")[2]
    return fnmatchcase(name, last if last.strip("*") else pattern.replace("*/", ""))


def _is_default_provider(block: Block) -> bool:
    return (block.kind, *block.labels) == ("provider", "aws") and "alias" not in block.attributes


def _origin(block: Block) -> object:
    return block.kind, block.labels, block.at


def _original(block: Block, original: Block | None) -> Block:
    """The code's own object, unless an override has made the block another."""
    if original is None or original is block:
        return block
    return original if [*_places(original)] == [*_places(block)] else block


def _places(block: Block) -> Iterator[Position]:
    return (expression.at for expression in block.expressions())
