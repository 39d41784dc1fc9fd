"""What `graph` takes from a Terragrunt unit: the units that it depends on, and the parts that are not read."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bridge.estate.model import DEPENDENCY, Item
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Problem
from bridge.terraform.hcl.module import Module, read_file
from bridge.terraform.terragrunt.files import UNIT_FILE
from bridge.terraform.terragrunt.unit import Unit, is_unit, read_unit


def unit_in(folder: Path) -> Unit | None:
    """The unit's own file must be readable. Any other part that is not becomes a warning."""
    if not is_unit(folder):
        return None
    unit = read_unit(folder, lambda _: True)
    if unit.problems and (folder / UNIT_FILE).is_file():
        read_file(folder / UNIT_FILE)
    return unit


def code_folder(unit: Unit) -> Path:
    return unit.code if isinstance(unit.code, Path) else unit.folder


def module_of(unit: Unit, code: Module) -> Module:
    """Only the problems of the code itself are errors. What the unit adds gives warnings, by `unread_code`."""
    module = unit.module(code)
    return replace(module, problems=tuple(each for each in module.problems if each in code.problems))


def dependencies(unit: Unit) -> Iterator[Item]:
    for each in unit.dependencies:
        name = os.path.realpath(each.folder) if each.folder else HOLE
        condition = None if each.is_certain else "`enabled`"
        yield Item(kind=DEPENDENCY, name=name, shown=each.written, at=each.at, condition=condition)


def unread_code(unit: Unit) -> Iterator[Problem]:
    """The parts that may make, read or ask for anything."""
    if unit.source_at and (unit.notes or not isinstance(unit.code, Path)):
        remote = "the remote code" if unit.notes else "the code"
        yield Problem(at=unit.source_at, message=f"{remote} that `source` names")
    for at in unit.unread_includes:
        yield Problem(at=at, message="the included file" if at.line else "the file")
    for each in unit.unread_code:
        yield Problem(at=each.at, message="some of the code that the unit adds")
