"""One Terragrunt file together with the files that it includes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bridge.model.problems import Position
from bridge.terraform.evaluation.values import HclValue, UnknownValue, as_bool
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.terragrunt.merging import deep_merged, merged, wholly
from bridge.terraform.terragrunt.scope import FileContext, FileScope, UnitFiles, exists, file_scope, is_file, joined

_AUTO_INCLUDE = "terragrunt.autoinclude.hcl"
_NOT_PASSED_ON = ("terraform", "dependency", "dependencies", "feature", "exclude", "errors", "engine", "download_dir")


class ScopedBlock(NamedTuple):
    """A block, and the scope of the file that it stands in."""

    scope: FileScope
    block: Block

    def get(self, name: str) -> HclValue:
        return self.scope.attempt(self.block.attributes[name]) if name in self.block.attributes else None

    def values(self) -> dict[str, HclValue]:
        return {name: self.get(name) for name in self.block.attributes}

    def inner(self, kind: str) -> list["ScopedBlock"]:
        return [ScopedBlock(self.scope, block) for block in self.block.of_kind(kind)]


class Layer(NamedTuple):
    """A file that is merged in, or why it is not known."""

    file: ScopedBlock | UnknownValue
    at: Position
    is_deep: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class UnitConfig:
    """A unit's file and those that it includes, in the order in which Terragrunt merges them."""

    layers: tuple[Layer, ...]  # each overrides those before it
    own: FileScope | None = None
    included: tuple[Path, ...] = ()

    @property
    def unread(self) -> UnknownValue | None:
        return next((wholly(layer.file) for layer in self.layers if isinstance(layer.file, UnknownValue)), None)

    @cached_property
    def inputs(self) -> HclValue:
        """The merged `inputs`, or None if no file has any."""
        result: HclValue = None
        for layer in reversed(self.layers):
            own = layer.file if isinstance(layer.file, UnknownValue) else layer.file.get("inputs")
            if own is not None:
                result = deep_merged(own, result) if layer.is_deep else merged([own, result])
        return result

    def sections(self, kind: str) -> list[ScopedBlock]:
        """The blocks of this kind in the files that could be read, the weakest first."""
        return [
            inner for layer in self.layers if isinstance(layer.file, ScopedBlock) for inner in layer.file.inner(kind)
        ]

    def strongest_first(self) -> Iterator[ScopedBlock]:
        """Raises UnknownValue on coming to a file that is not known."""
        for layer in reversed(self.layers):
            if isinstance(layer.file, UnknownValue):
                raise wholly(layer.file)
            yield layer.file

    def setting(self, name: str) -> HclValue:
        """A top-level attribute, or a block such as `remote_state` that the strongest file gives whole."""
        try:
            for file in self.strongest_first():
                if blocks := file.inner(name):
                    return blocks[-1].values()
                if (value := file.get(name)) not in (None, ""):
                    return value
        except UnknownValue as unknown:
            return unknown
        return None

    def as_value(self) -> HclValue:
        """What read_terragrunt_config() and an exposed include give."""
        if self.own is None:
            return self.unread
        value: dict[str, HclValue] = {
            name: UnknownValue(f"it depends on the `{name}` of {self.own.file.at}") for name in _NOT_PASSED_ON
        }
        value |= {name: self.setting(name) or "" for name in ("iam_role", "terraform_binary")}
        value |= {"locals": self.own.local_values() or None, "inputs": self.inputs}
        if (remote_state := self.setting("remote_state")) is not None:
            value["remote_state"] = remote_state
        value["generate"] = self.unread or merged(self._generate())
        others = UnknownValue(f"it depends on a setting of {self.own.file.at}")
        return dict.fromkeys(self.own.file.attributes, others) | value

    def _generate(self) -> Iterator[HclValue]:
        for file in reversed([*self.strongest_first()]):
            yield file.get("generate")
            yield {"".join(generate.block.labels): generate.values() for generate in file.inner("generate")}


class UnitConfigReader:
    """Reads the files of one unit, each once."""

    def __init__(self, files: UnitFiles, unit_folder: Path) -> None:
        self._files, self._unit_folder = files, unit_folder
        self._values: dict[Path, HclValue] = {}

    def read(self, path: Path, named_at: Position) -> UnitConfig:
        file = self._parsed(path, named_at)
        if isinstance(file, UnknownValue):
            return UnitConfig(layers=(Layer(file, named_at),))
        bare = FileContext(
            files=self._files, folder=path.parent, unit_folder=self._unit_folder, read_config=self._value
        )
        blocks = {
            "".join(block.labels): ScopedBlock(file_scope(file, bare), block) for block in file.of_kind("include")
        }
        paths = {label: self._include_path(include) for label, include in blocks.items()}
        parents = {label: self._parent(paths[label], include.block.at, bare) for label, include in blocks.items()}
        exposed: dict[str, HclValue] = {}

        def expose(label: str) -> HclValue:
            if label not in exposed:
                exposed[label] = _exposed(blocks[label], parents[label])
            return exposed[label]

        own = file_scope(file, replace(bare, includes=paths, exposed=expose))
        layers = [layer for label, include in blocks.items() for layer in _merged_in(include, parents[label])]
        layers.append(Layer(ScopedBlock(own, file), file.at))
        if exists(automatic := path.parent / _AUTO_INCLUDE):
            at = Position(automatic)
            layers.append(Layer(self._files.unread(f"{at} is not read", at), at))
        included = tuple(found for found in paths.values() if isinstance(found, Path))
        return UnitConfig(layers=tuple(layers), own=own, included=included)

    def _parsed(self, path: Path, named_at: Position) -> Block | UnknownValue:
        if path.suffix == ".json":
            return self._files.unread(f"{Position(path)} is not read: it is in Terragrunt's JSON form", named_at)
        if path.name.endswith((".stack.hcl", ".values.hcl")):
            return self._files.unread(f"{Position(path)} is not read: it describes a Terragrunt stack", named_at)
        return self._files.parsed(path, named_at)

    def _value(self, path: Path, named_at: Position) -> HclValue:
        if path not in self._values:
            self._values[path] = UnknownValue(f"{Position(path)} reads itself")
            self._values[path] = self.read(path, named_at).as_value()
        return self._values[path]

    def _include_path(self, include: ScopedBlock) -> Path | UnknownValue:
        path = include.get("path")
        if isinstance(path, str) and "\0" not in path:
            return joined(include.scope.context.folder, path)
        reason = path.reason if isinstance(path, UnknownValue) else "it has no `path`"
        return self._files.unread(f"the included file is not known: {reason}", include.block.at)

    def _parent(self, path: Path | UnknownValue, at: Position, context: FileContext) -> ScopedBlock | UnknownValue:
        if isinstance(path, UnknownValue):
            return path
        if is_file(path) and not self._files.may_read(path):
            return self._files.unread(f"the included {Position(path)} is not among the files that are read", at)
        if isinstance(file := self._parsed(path, at), UnknownValue):
            return file
        if nested := file.of_kind("include"):
            message = f"{file.at} is included and has an `include` of its own, which Terragrunt refuses"
            return self._files.unread(message, nested[0].at, "include both files in the unit")
        return ScopedBlock(file_scope(file, replace(context, includes={"": path})), file)


def _merged_in(include: ScopedBlock, parent: ScopedBlock | UnknownValue) -> Iterator[Layer]:
    strategy, at = include.get("merge_strategy"), include.block.at
    if strategy in (None, "shallow", "deep"):
        yield Layer(parent, at, is_deep=strategy == "deep")
    elif strategy != "no_merge":
        yield Layer(include.scope.context.files.unread("the include's merge_strategy is not known", at), at)


def _exposed(include: ScopedBlock, parent: ScopedBlock | UnknownValue) -> HclValue:
    try:
        if not as_bool(include.get("expose") or False):
            return UnknownValue(f"the include at {include.block.at} is not exposed")
    except UnknownValue as unknown:
        return wholly(unknown)
    if isinstance(parent, UnknownValue):
        return parent
    return UnitConfig(layers=(Layer(parent, include.block.at),), own=parent.scope).as_value()
