"""`modules`: copy the Terraform modules out of the package."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.document import read_bytes
from bridge.model.paths import normal
from bridge.model.problems import Position, Problem, error, raise_any, shown
from bridge.output.packaged_modules import MODULES_RECORD, digest, module_files, read_record, render_record
from bridge.output.writer import writing
from bridge.terraform.hcl.module import code_files


@dataclass(frozen=True, kw_only=True, slots=True)
class CopiedModule:
    folder: Path
    files: int  # none if this release no longer has the module
    changed: int  # written or deleted


def copy_modules(folder: Path, *, force: bool) -> list[CopiedModule]:
    folder, files = normal(folder.absolute()), module_files()
    if folder.exists() and not folder.is_dir():
        raise error(f"{shown(folder)} is not a folder", fix="name a folder for the modules")
    new = {name: digest(data) for name, data in files.items()}
    with writing(folder) as writer:
        old = read_record(folder)
        found = {name: digest(read_bytes(folder / name)) for name in sorted({*old, *new}) if (folder / name).exists()}
        raise_any(
            Problem(at=Position(path), message="this is a symbolic link, which is not replaced", fix="delete it")
            for name in (*sorted({*old, *new}), MODULES_RECORD)
            if (path := folder / name).is_symlink()
        )
        if not force:
            raise_any(_conflicts(folder, found, old, new))
        changed = [name for name in sorted({*found, *new}) if found.get(name) != new.get(name)]
        for name in changed:
            if name in files:
                writer.write(folder / name, files[name])
            else:
                writer.remove(folder / name)
        if old != new:
            writer.write(folder / MODULES_RECORD, render_record(new))
    sizes, changes = Counter(map(_module, new)), Counter(map(_module, changed))
    return [
        CopiedModule(folder=folder / module, files=sizes[module], changed=changes[module]) for module in sizes | changes
    ]


def _conflicts(
    folder: Path, found: Mapping[str, str], old: Mapping[str, str], new: Mapping[str, str]
) -> Iterator[Problem]:
    for name, current in found.items():
        if current in (old.get(name), new.get(name)):
            continue
        if name in old:
            message, fix = "this file was edited", "keep your changes elsewhere, such as in an override.tf"
        else:
            message, fix = "parambridge did not write this file", "choose another folder"
        yield Problem(at=Position(folder / name), message=message, fix=f"{fix}; --force discards what it holds")
    # Terraform reads a folder as one module, so ours would mix with one of the same name.
    for module in sorted({*map(_module, new)} - {*map(_module, (*old, *found))}):
        if (folder / module).is_dir() and code_files(folder / module):
            message = "this folder holds a module that parambridge did not write"
            yield Problem(at=Position(folder / module), message=message, fix="choose another folder")


def _module(name: str) -> str:
    return name.partition("/")[0]
